// Which channel is tried next, and when a step has run out of them.
import type { Channel } from '../../schemas/primitives.ts';
import { peopleOf } from '../policy/lookup.ts';
import type { Ruling } from '../rules/ruling.ts';
import { currentHop, type HandoffState } from '../state.ts';
import { contactOf } from './person.ts';
import { outlookOf } from './preview.ts';
import { isUnderWay } from './progress.ts';
import { unspeakable } from './script.ts';
import { isCall, liveAttempts, mayHaveReached } from './state.ts';

/** Why this person must not be called at this address for this handoff, if they must not. */
function barToCall(handoff: HandoffState, human: string, digest: string): string | undefined {
  const { attempts, title, question, previewed, hops, command_offset } = handoff;
  const { step } = currentHop(handoff);
  if (attempts.some((attempt) => attempt.human === human && isCall(attempt.channel) && mayHaveReached(attempt))) {
    return 'already_called';
  }
  const obstacle = unspeakable({ title, question, supervised: step.mode === 'supervised' });
  if (obstacle || step.preapproved) return obstacle;
  // A pass brings a new summary, which no preview has shown.
  const sameWords = hops.every(({ context }) => 'inline' in context || context.command_offset === command_offset);
  return sameWords && previewed?.digests.includes(digest) && previewed.mode === step.mode ? undefined : 'no_preview';
}

/** The channels in the step's `via` that have not been tried for this person. */
export function channelsLeft(handoff: HandoffState, human: string): Channel[] {
  const tried = liveAttempts(handoff).filter(([, attempt]) => attempt.human === human).length;
  return currentHop(handoff).step.via?.slice(tried) ?? [];
}

/** Asks for a person's next channel, passing over those that the router can tell are of no use. */
export function wantNextChannel(r: Ruling, human: string): void {
  for (const channel of channelsLeft(r.handoff, human)) {
    const attempt = r.handoff.attempts.length;
    const digest = contactOf(r.policy, human, channel)?.digest;
    const detail = !digest ? 'no_address' : isCall(channel) ? barToCall(r.handoff, human, digest) : undefined;
    r.emit('attempt.wanted', { attempt, human, channel, digest });
    if (!detail) return;
    r.emit('attempt.ended', { attempt, outcome: 'unusable', detail });
  }
}

/** Why the step is over, once no contact can bring an answer any more. */
export function exhaustion(handoff: HandoffState): 'unanswered' | 'unreachable' | undefined {
  // People with no address at all are as on a step without `via`: they find it in the inbox.
  const statuses = liveAttempts(handoff).flatMap(([, { status, digest }]) => (digest ? status : []));
  // A contact only points to a supervised handoff, which stays in the inbox whatever became of the contact.
  if (statuses.length === 0 || currentHop(handoff).hop.transfer_mode === 'supervised') return undefined;
  if (statuses.some((status) => isUnderWay(status) || ['wanted', 'deferred', 'delivered'].includes(status))) {
    return undefined;
  }
  return statuses.includes('unanswered') ? 'unanswered' : 'unreachable';
}

function matchPreview(r: Ruling): void {
  const { command } = r.occasion;
  const { hops, next_steps, preview_id } = r.handoff;
  if (command.type !== 'handoff.request' || hops.length > 1 || preview_id === undefined) return;
  const outlook = outlookOf(r.policy, command, [currentHop(r.handoff).step, ...next_steps]);
  if (outlook.preview_id !== preview_id || outlook.callees.length === 0) return;
  const digests = outlook.callees.map(({ digest }) => digest);
  r.emit('preview.matched', { digests, mode: outlook.step?.mode ?? 'warm' });
}

/** Starts to reach everyone who may answer the step that has just begun. Says why, if it is over already. */
export function wantContacts(r: Ruling): ReturnType<typeof exhaustion> {
  matchPreview(r);
  const { step } = currentHop(r.handoff);
  if (!step.via) return undefined;
  for (const human of peopleOf(r.policy, step)) wantNextChannel(r, human);
  return exhaustion(r.handoff);
}
