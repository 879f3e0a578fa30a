// What is said to a person about a handoff.
import { cancellation } from '../../audit/report/sentences.ts';
import type { Bus } from '../../bus/bus.ts';
import { answerBy } from '../../core/contacts/attempts.ts';
import type { Attempt, Note } from '../../core/contacts/rows.ts';
import { clip, gist } from '../../core/contacts/script.ts';
import { currentHop, type HandoffState } from '../../core/engine/state.ts';
import { viewFor } from '../../core/handoffs/view.ts';
import { humanOf } from '../../core/policy/lookup.ts';
import { localTimeText } from '../../core/schedule/local-time.ts';
import { labelOrId } from '../../core/vault/open.ts';
import { LARGE_BODY_BYTES } from '../../schemas/limits.ts';
import type { Message } from './channels/channel.ts';
import type { NotifierContext } from './context.ts';
import { messageIdOf } from './ids.ts';

/** One attempt, with the handoff as it stood when it was read. */
export interface HandoffAttempt {
  handoff: HandoffState;
  index: number;
  attempt: Attempt;
}

/** More than any channel sends. A copy, because a slice of a string keeps all of it in memory. */
function startOf(summary: string): string {
  return summary.length <= LARGE_BODY_BYTES ? summary : Buffer.from(clip(summary, LARGE_BODY_BYTES)).toString();
}

/** Built from the person's own view, so that a channel can never carry more than they may see. */
export function messageFor(
  notifier: Pick<NotifierContext, 'bus' | 'policy'>,
  handoffAttempt: HandoffAttempt,
): Promise<Message | undefined> {
  const { budgets, payloads } = notifier.bus;
  const { handoff } = handoffAttempt;
  return budgets.views.run(`messages:${handoff.source_agent}`, payloads.bytesOf(handoff), () =>
    compose(notifier, handoffAttempt),
  );
}

async function compose(
  { bus, policy }: Pick<NotifierContext, 'bus' | 'policy'>,
  { handoff, index, attempt: { human, reminder } }: HandoffAttempt,
): Promise<Message | undefined> {
  const current = await policy();
  const view = viewFor(handoff, { kind: 'human', id: human }, current, await bus.payloads.of(handoff));
  if (!view) return undefined;
  const { request_id, action, hops } = view;
  const told = hops.findLast(
    (hop, at) => hop.context?.summary && 'command_offset' in (handoff.hops[at]?.context ?? {}),
  );
  const [title, summary, question] = await bus.contents.open([
    view.title,
    told?.context?.summary,
    view.question,
  ] as const);
  return {
    id: messageIdOf(request_id, index),
    request_id,
    human,
    title,
    summary: summary && startOf(summary),
    question,
    action_name: action?.name,
    supervised: currentHop(handoff).hop.transfer_mode === 'supervised',
    answer_by: answerBy(handoff),
    timezone: humanOf(current, human)?.timezone,
    reminder,
  };
}

/** Why no answer is needed any more. */
export async function endingText({ contents }: Bus, { status, ending, question, hops }: HandoffState): Promise<string> {
  const { hop, step } = hops.at(-1) ?? {};
  if (!ending && step?.moved_by !== undefined) {
    const where = step.human === undefined ? `is back with ${hop?.target}` : `is now with ${step.human}`;
    return `This ${where}, so no answer is needed here.`;
  }
  if (!ending && hop?.routed_by.startsWith('reassigned by')) return 'This was reassigned, so no answer is needed here.';
  if (!ending) return 'This has moved on to the next step, so no answer is needed here.';
  if (status === 'cancelled') return `${cancellation(ending)}, so no answer is needed.`;
  const { answered_by, choice } = ending;
  if (!answered_by) return `This has ended (${status}), so no answer is needed.`;
  if (status === 'declined') return `This has ended: ${answered_by.id} declined it.`;
  const chosen = question?.choices.find(({ id }) => id === choice);
  const label = labelOrId(await contents.open(chosen?.label, 'lenient'), choice);
  return `This has ended: ${answered_by.id} ${label === undefined ? 'answered it' : `chose "${gist(label, 200)}"`}.`;
}

/** What a follow-up says. */
export async function closingText(bus: Bus, handoff: HandoffState, { lapsed }: Attempt): Promise<string> {
  if (!lapsed) return endingText(bus, handoff);
  const next = handoff.status === 'expired' ? 'has expired' : 'has moved on to the next step';
  return `The time to answer has run out, and this ${next}. No answer is needed here.`;
}

export function noteText({ purpose }: Note, code: string): string {
  if (purpose === 'test') return 'This is a test message from Passdown. It needs no answer.';
  return `Your Passdown verification code is ${code}. It is good for 15 minutes. If you did not ask for it, ignore this.`;
}

/** When the answer is due, by the person's own clock. */
export const deadlineText = ({ answer_by, timezone }: Message): string => localTimeText(answer_by, timezone);
