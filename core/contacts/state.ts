import type { AttemptOutcome } from '../../schemas/contacts.ts';
import type { Event } from '../../schemas/events.ts';
import type { Channel } from '../../schemas/primitives.ts';
import type { HandoffState } from '../state.ts';

/** One try at reaching one person on one channel. */
export interface Attempt {
  /** The index of the hop that it belongs to. */
  hop: number;
  human: string;
  channel: Channel;
  /** Of the address in the policy. */
  digest?: string;
  status: 'wanted' | 'granted' | AttemptOutcome;
  token_hash?: string;
  report_by?: string;
}

type AttemptEvent = Extract<Event, { type: `attempt.${string}` }>;

export function evolveAttempts({ attempts, hops }: HandoffState, { type, data }: AttemptEvent): Attempt[] {
  if (type === 'attempt.wanted') {
    const { human, channel, digest } = data;
    return [...attempts, { hop: hops.length - 1, human, channel, digest, status: 'wanted' }];
  }
  const change: Partial<Attempt> =
    type === 'attempt.granted'
      ? { status: 'granted', token_hash: data.token_hash, report_by: data.report_by }
      : { status: type === 'attempt.ended' ? data.outcome : 'wanted', report_by: undefined };
  return attempts.with(data.attempt, { ...(attempts[data.attempt] as Attempt), ...change });
}

/** The attempts of the step that the handoff is in, each with its index. None once it has ended. */
export function liveAttempts(handoff: HandoffState): [index: number, attempt: Attempt][] {
  if (handoff.ending) return [];
  return [...handoff.attempts.entries()].filter(([, { hop }]) => hop === handoff.hops.length - 1);
}

export function mayHaveContacted({ attempts }: HandoffState): boolean {
  return attempts.some(({ status }) => status !== 'wanted' && status !== 'unusable' && status !== 'failed');
}
