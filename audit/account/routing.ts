// How a handoff was asked for, and how it went from one party to the next.
import type { Context } from '../../schemas/bodies.ts';
import { durationMs } from '../../schemas/duration.ts';
import type { Event, EventData } from '../../schemas/events.ts';
import type { Confidence } from '../../schemas/handoff.ts';
import type { Step } from '../../schemas/policy.ts';
import type { Actor, HandoffReason } from '../../schemas/primitives.ts';
import { judgment } from '../report/sentences.ts';
import { changeWords } from './changes.ts';
import type { Course } from './course.ts';
import { fieldsOf } from './forms.ts';
import type { HandoffTellers, Scene, Told } from './telling.ts';
import {
  actionWords,
  argsLeftOut,
  capital,
  counted,
  details,
  duration,
  listed,
  moment,
  passage,
  quoted,
  stop,
} from './words.ts';

export const REASONS: Record<HandoffReason, string> = {
  confidence_threshold: 'it was not sure enough to go on alone',
  competence_boundary: 'the work was outside its competence',
  policy_requires_human: 'the policy requires a person',
  tool_failure: 'a tool had failed',
  irreversible_action: 'the action cannot be undone',
  cost_spike: 'it was spending far more than expected',
  instruction_conflict: 'its instructions conflicted',
  missing_context: 'it lacked something that it needed to know',
};

export function targetWords({ agent, human, role, all_of, on_call }: Step): string {
  if (agent !== undefined) return `the agent “${agent}”`;
  if (human !== undefined) return human;
  if (on_call !== undefined) return `whoever is on call in “${on_call}”`;
  return all_of ? `the roles ${listed(all_of.map(quoted))}` : `the role “${role}”`;
}

/** Rounded down, so that a score just under its floor never reads as the floor. */
const percent = (share: number): string => `${Math.floor(share * 1000 + 1e-6) / 10}%`;

export function confidenceWords(confidence: Confidence | null | undefined): string | undefined {
  if (!confidence) return undefined;
  return `${percent(confidence.score)}, where the policy asks for ${percent(confidence.threshold)}`;
}

/** What an agent wrote with its command. */
export function briefing({ received }: Scene): Required<Pick<Told, 'details'>> & Pick<Told, 'trace'> {
  const { context = {} } = (received?.data.command.body ?? {}) as { context?: Partial<Context> };
  const { summary, facts, pointers, attempts, trace, attachments } = context;
  const files = Array.isArray(attachments) && attachments.length > 0 ? counted(attachments.length, 'file') : undefined;
  const tried = Array.isArray(attempts) ? attempts.map(({ approach, outcome }) => `${approach}: ${outcome}`) : attempts;
  return {
    details: details({
      Summary: summary,
      Facts: facts,
      References: pointers,
      Attached: files && `${files}, shown in the inbox and listed in a report’s appendix`,
      'Already tried': tried,
    }),
    trace: Array.isArray(trace) && trace.length > 0 ? trace : undefined,
  };
}

function request({ actor, data }: Event<'handoff.accepted'>, scene: Scene): Told {
  const { action, question, title, on_behalf_of, handoff_reason } = data;
  const agent = `The agent “${actor.id}”${on_behalf_of ? `, working for ${on_behalf_of},` : ''}`;
  const put = question?.text ?? data.answer_schema?.title;
  const what = action ? ` for approval to run ${actionWords(action)}` : put && `: ${quoted(put)}`;
  const asked = stop(`${agent} asked${what || ` for an answer on ${quoted(title)}`}`);
  // An agent's own labels never stand for approve and reject.
  const choices = action ? [] : question?.choices.map(({ label, effect }) => label + (effect ? ` (${effect})` : ''));
  const own = details({
    Question: action && question?.text,
    Choices: choices,
    'Form to fill in': fieldsOf(data).map(([, title]) => title),
    Action: argsLeftOut(action?.args),
  });
  const { details: written, trace } = briefing(scene);
  return {
    text: `${asked} It asked because ${REASONS[handoff_reason]}.`,
    key: asked,
    details: [...own, ...written],
    trace,
  };
}

/** A part of a hop's `routed_by`, which the rules word for operators. */
function routeWords(part: string): string {
  return part
    .replace(/^route (.+)$/, 'the policy’s route “$1”')
    .replace(/^fallback$/, 'so the policy’s fallback took it')
    .replace(/^no route matches \w+$/, 'no route of the policy fits')
    .replace(/^default for \w+: .*/, 'it is an agent that can do such work')
    .replace(/^supervised because/, 'a person must sign, because');
}

function termsOf({ hop, step, step_deadline }: EventData<'hop.added'>): string[] {
  const { agent, all_of, approvals = 1, exclude, requester, within, calendar, on_call } = step;
  const supervised = hop.transfer_mode === 'supervised';
  const several = all_of
    ? 'A different person had to sign for each role'
    : `It needed ${approvals} different people to agree`;
  const ms = step_deadline ? Date.parse(step_deadline) - Date.parse(hop.at) : within && durationMs(within);
  const working =
    calendar &&
    within &&
    step_deadline &&
    `${duration(durationMs(within))} of working time, until ${moment(step_deadline)}`;
  return [
    on_call && `It was for whoever was on call in the rota ${quoted(on_call)}`,
    agent ? supervised && 'It could only propose an answer, for a person to sign' : approvals > 1 && several,
    !agent && exclude?.length && requester && `${requester} could not sign, because the agent worked for them`,
    hop.transfer_mode === 'cold' && 'Only the references were passed on, without the agent’s account',
    ms && `The time allowed was ${working || duration(ms)}`,
  ].flatMap((term) => (term ? `${term}.` : []));
}

function reassignment({ kind, id }: Actor, step: Step): string {
  if (kind === 'admin') return `The admin ${id} gave it to ${targetWords(step)}.`;
  if (step.human === id) return `${id} took it.`;
  return `${id} gave it ${step.human === undefined ? 'back ' : ''}to ${targetWords(step)}.`;
}

function hop({ actor, data }: Event<'hop.added'>, { course }: { course: Course }): Told {
  if (course.stepEnd?.why === 'reassigned') {
    const text = reassignment(actor, data.step);
    const note = course.stepEnd.rationale;
    if (note && passage(note)) return { text: `${text} ${stop(`Note: ${passage(note)}`)}`, key: true };
    return { text, key: true, details: details({ Note: note }) };
  }
  if (course.stepEnd?.why === 'away')
    return {
      text: `It went back to ${targetWords(data.step)}, because ${targetWords(course.step)} was away.`,
      key: true,
    };
  const went = `It went to ${targetWords(data.step)}.`;
  // An escalation's cause has been told by the entry before.
  const why = data.hop.routed_by.split('; ').filter((part) => !part.startsWith('escalation'));
  return {
    text: [went, ...termsOf(data)].join(' '),
    key: went,
    details: details({
      'Agent’s confidence': confidenceWords(data.hop.confidence),
      'Why there': why.map(routeWords).join('; '),
    }),
  };
}

const STEP_ENDINGS: Record<
  Exclude<EventData<'step.ended'>['why'], 'reassigned' | 'away'>,
  (target: string) => string
> = {
  deadline: (target) => `No answer came from ${target} in time.`,
  declined: (target) => `${capital(target)} declined it.`,
  unanswered: () => 'Those who were contacted gave no answer.',
  unreachable: (target) => `Passdown could not reach ${target}.`,
  nobody_left: (target) => `Nobody was left who could answer for ${target}.`,
  other_rule: () => 'The action came under another rule, which names other people.',
};

export const ROUTING: HandoffTellers = {
  'handoff.accepted': request,
  'action.judged': ({ data }) => `${judgment(data)}.`,
  'hop.added': hop,
  'step.ended': ({ data: { why, rationale } }, { course }) =>
    // The hop that follows tells these two.
    why === 'reassigned' || why === 'away'
      ? undefined
      : { text: STEP_ENDINGS[why](targetWords(course.step)), details: details({ Reason: rationale }) },
  'message.added': ({ data: { from, from_kind, text, reply_to } }, { course }) => {
    const said =
      from_kind === 'agent'
        ? `The agent “${from}” ${reply_to === undefined ? 'wrote' : 'replied'}`
        : `${from} wrote to the agent “${course.request.actor.id}”`;
    const short = passage(text);
    return short
      ? { text: stop(`${said}: ${short}`), key: true }
      : { text: `${said}.`, key: `${said} (see below).`, details: details({ Message: text }) };
  },
  'lease.granted': ({ data, actor }, { course }) =>
    data.lease === course.lease ? undefined : `The agent “${actor.id}” began work on it.`,
  'lease.lapsed': (_, { course }) => `${capital(targetWords(course.step))} fell silent before it had answered.`,
  'handoff.passed': ({ actor, data: { action, action_hash, handoff_reason } }, scene) => {
    const passed = `The agent “${actor.id}” passed it on, because ${REASONS[handoff_reason]}.`;
    const [told, before] = [briefing(scene), scene.course.action];
    if (!action || action_hash === scene.course.actionHash) return { ...told, text: passed, key: true };
    const changes = before?.name === action.name ? changeWords(before.args, action.args) : undefined;
    const change = changes ? `It changed ${changes.text}` : `It proposed to run ${actionWords(action)}`;
    const own = changes?.details ?? details({ Action: argsLeftOut(action.args) });
    return { ...told, text: `${passed} ${stop(change)}`, key: true, details: [...own, ...told.details] };
  },
};
