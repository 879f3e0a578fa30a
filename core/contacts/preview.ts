// A preview is a pure function of a request and the policy, so nothing is kept, and the router can check its id.
import type { Command } from '../../schemas/commands.ts';
import type { Preview } from '../../schemas/contacts.ts';
import type { EventData } from '../../schemas/events.ts';
import type { Policy, Step } from '../../schemas/policy.ts';
import { hashOf } from '../engine/canonical.ts';
import { peopleOf } from '../policy/lookup.ts';
import { withoutRows } from '../vault/pointers.ts';
import { contactOf } from './person.ts';
import { briefingOf, GREETING, type MessageContent } from './script.ts';
import { isCall } from './state.ts';

type Request = Command<'handoff.request'>;

export interface CallPlan {
  preview_id: string;
  subject: MessageContent;
  steps: Step[];
  /** The first step that calls, else the first step. */
  step: Step | undefined;
  /** Who would hear these very words, in that step or a later one. */
  callees: { human: string; label: string; digest: string }[];
}

const calls = (step: Step): boolean => step.via?.some(isCall) ?? false;

/** Who would be called for a request with these steps, and what they would hear. */
export function callPlanOf(policy: Policy, { request_id, body, sealed }: Request, steps: Step[]): CallPlan {
  const step = steps.find(calls) ?? steps[0];
  const subject: MessageContent = {
    title: body.title,
    summary: step?.mode === 'cold' ? undefined : body.context.summary,
    question: body.question,
    long_question: sealed?.long_question,
    action_name: body.action?.name,
    supervised: step?.mode === 'supervised',
  };
  const callees = steps
    .filter(({ mode }) => mode === step?.mode)
    .flatMap((each) =>
      peopleOf(policy, each).flatMap((human) =>
        (each.via ?? []).filter(isCall).flatMap((channel) => {
          const contact = contactOf(policy, human, channel);
          return contact ? { human, ...contact } : [];
        }),
      ),
    );
  // The preview's id hashes no time, so that an agent that previews again after a restart makes the same request.
  const hash = hashOf({
    request_id,
    subject: sealed ? withoutRows(subject) : subject,
    callees,
    expiry: body.expires_in_seconds,
  });
  return { preview_id: `prv_${hash.slice(0, 32)}`, subject, steps, step, callees };
}

function labelOf(policy: Policy, { step, callees }: CallPlan): string {
  if (callees.length > 0) return [...new Set(callees.map(({ human, label }) => `${human} (${label})`))].join(', ');
  if (!step) return 'nobody';
  if (step.agent) return `agent ${step.agent}`;
  const people = peopleOf(policy, step).map((human) => {
    const labels = (step.via ?? []).flatMap((channel) => contactOf(policy, human, channel)?.label ?? []);
    return `${human} (${labels[0] ?? 'inbox'})`;
  });
  return people.join(', ');
}

/** The calls that need no preview, and that this one does not show: those of a step in another mode, or of the fallback. */
function laterCalls(policy: Policy, { steps, callees }: CallPlan): string {
  const people = [...steps, policy.fallback ?? {}]
    .flatMap((step) => (step.preapproved && calls(step) ? peopleOf(policy, step) : []))
    .filter((human) => !callees.some((callee) => callee.human === human));
  if (people.length === 0) return '';
  return ` If it moves on to a later step, the policy lets that step call ${[...new Set(people)].join(', ')} with no preview.`;
}

function noticeOf({ step, callees }: CallPlan, obstacle: string | undefined): string {
  const people = new Set(callees.map(({ human }) => human)).size;
  const nothing = 'This is only a preview: nothing was sent or reserved.';
  if (!step) return `${nothing} No route takes this request, so going live would fail with no_route.`;
  if (people === 0) return `${nothing} Going live places no call.`;
  if (obstacle) return `${nothing} Going live places no call, because ${obstacle}.`;
  const whom = people > 1 ? ` to each of these ${people} people, at most` : '';
  return `${nothing} Going live places one real call${whom}. To go live, send the same request with this preview_id.`;
}

export function stepsOf(first: EventData<'hop.added'> | undefined): Step[] {
  return first ? [first.step, ...first.next_steps] : [];
}

/** `obstacle` says why the question cannot be put in a call. */
export function previewOf(policy: Policy, callPlan: CallPlan, expires_at: string, obstacle?: string): Preview {
  return {
    preview_id: callPlan.preview_id,
    recipient_label: labelOf(policy, callPlan),
    places_call: callPlan.callees.length > 0 && obstacle === undefined,
    spoken_text: `${GREETING} ${briefingOf(callPlan.subject)}`,
    question: callPlan.subject.question ?? null,
    expires_at,
    notice: noticeOf(callPlan, obstacle) + laterCalls(policy, callPlan),
  };
}
