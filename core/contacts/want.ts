import { humanOf, peopleOf } from '../policy/lookup.ts';
import type { Ruling } from '../rules/ruling.ts';
import { currentHop } from '../state.ts';
import { liveAttempts } from './state.ts';

/** Asks for a person's next channel in the step's `via`, passing over those for which they have no address. */
export function wantNextChannel(r: Ruling, human: string): void {
  const tried = liveAttempts(r.handoff).filter(([, attempt]) => attempt.human === human).length;
  for (const channel of currentHop(r.handoff).step.via?.slice(tried) ?? []) {
    const attempt = r.handoff.attempts.length;
    const digest = humanOf(r.policy, human)?.contacts?.[channel]?.digest;
    r.emit('attempt.wanted', { attempt, human, channel, digest });
    if (digest) return;
    r.emit('attempt.ended', { attempt, outcome: 'unusable', detail: 'no_address' });
  }
}

/** Starts to reach everyone who may answer the step that has just begun. */
export function wantContacts(r: Ruling): void {
  const { step } = currentHop(r.handoff);
  if (step.via) for (const human of peopleOf(r.policy, step)) wantNextChannel(r, human);
}
