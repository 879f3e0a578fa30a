// The notifier's work, as marks. A lane comes before the time, so that one channel's backlog can be stepped over.
import type { Channel } from '../../schemas/primitives.ts';
import type { HandoffState } from '../state.ts';
import type { PersonState } from './person.ts';
import { isLive, isOnTheLine, needsClosing, type Attempt } from './state.ts';

/** A channel's lane holds its wanted attempts. `poll` holds calls under way, and `note` holds people. */
export type Lane = Channel | 'close' | 'poll' | 'note';

export function laneOf(handoff: HandoffState, attempt: Attempt): Lane | undefined {
  if (needsClosing(handoff, attempt)) return 'close';
  if (!isLive(handoff, attempt)) return undefined;
  if (attempt.status === 'wanted') return attempt.channel;
  return isOnTheLine(attempt) && attempt.ref !== undefined ? 'poll' : undefined;
}

/** What stands in the place of a mark's time. */
export function handoffLanes(handoff: HandoffState): string[] {
  const lanes = new Set(handoff.attempts.flatMap((attempt) => laneOf(handoff, attempt) ?? []));
  return [...lanes].map((lane) => `${lane}_${handoff.created_at}`);
}

export function personLanes({ channels }: PersonState): string[] {
  const notes = Object.values(channels).flatMap(({ note }) => (note?.status === 'wanted' ? note : []));
  return [...new Set(notes.map(({ expires_at }) => `note_${expires_at}`))];
}

export function readLane(time: string): Lane {
  return time.slice(0, time.indexOf('_')) as Lane;
}
