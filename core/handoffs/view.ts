// The one place that says who sees what of a handoff. Every read, by every route, goes through `viewFor`.
import type { Action } from '../../schemas/bodies.ts';
import type { Command } from '../../schemas/commands.ts';
import type { Handoff, HopContext } from '../../schemas/handoff.ts';
import type { Principal } from '../../schemas/primitives.ts';
import type { ToolVerdict } from '../../schemas/tools.ts';
import { merged } from '../engine/merged.ts';
import type { HandoffState } from '../engine/state.ts';
import { inFieldOrder } from '../forms/order.ts';
import type { PolicyInForce } from '../policy/in-force.ts';
import { isOnStep } from '../policy/lookup.ts';
import { editableOf } from '../policy/tools.ts';
import { holderOf } from './holder.ts';
import { actionHashOf } from './ids.ts';
import { isVoid, requiredRoles } from './standing.ts';

export type Access = 'source' | 'full' | 'cold';

/** The commands that hold a handoff's contexts, by offset. */
export type Payloads = ReadonlyMap<number, Command>;

/**
 * How much of a handoff this principal may see, or undefined if they are no party to it. A past target keeps the mode
 * of their last hop.
 */
export function accessOf(handoff: HandoffState, { kind, id }: Principal, policy: PolicyInForce): Access | undefined {
  if (kind === 'auditor' || kind === 'admin') return 'full';
  if (kind === 'agent' && id === handoff.source_agent) return 'source';
  const own = handoff.hops.findLast(({ step }) =>
    kind === 'agent' ? step.agent === id : kind === 'human' && isOnStep(policy, step, id),
  );
  return own && (own.hop.transfer_mode === 'cold' ? 'cold' : 'full');
}

export function payloadOffsets({ command_offset, hops, ending }: HandoffState): number[] {
  const offsets = hops.flatMap(({ context }) => ('command_offset' in context ? context.command_offset : []));
  return [
    ...new Set([command_offset, ...offsets, ...(ending?.context_offset === undefined ? [] : [ending.context_offset])]),
  ];
}

function contextAt(payloads: Payloads, offset: number | undefined): HopContext | undefined {
  const command = offset === undefined ? undefined : payloads.get(offset);
  return command && { salt: command.context?.salt, ...(command.body as { context?: HopContext }).context };
}

function lastTraceparent(payloads: Payloads): string | undefined {
  let last: string | undefined;
  for (const { traceparent } of payloads.values()) last = traceparent ?? last;
  return last;
}

/** The action as an agent last sent it, if a person has edited it since. */
function requestedAction(
  { action_hash, hops }: HandoffState,
  action: Action | undefined,
  payloads: Payloads,
): Action | undefined {
  if (!action?.editable?.length) return undefined;
  const bodies = hops.map(({ context }) => ('inline' in context ? {} : payloads.get(context.command_offset)?.body));
  const requested = (bodies as ({ action?: Action } | undefined)[]).findLast((body) => body?.action)?.action;
  return requested && actionHashOf(requested) !== action_hash ? requested : undefined;
}

/** What this principal may see, or undefined for no party. Without `payloads` the view is brief: it has no context. */
export function viewFor(
  handoff: HandoffState,
  principal: Principal,
  policy: PolicyInForce,
  payloads?: Payloads,
): Handoff | undefined {
  const access = accessOf(handoff, principal, policy);
  if (!access) return undefined;
  const { request_id, task_id, source_agent, status, title, question, action_hash, ending } = handoff;
  const action = handoff.action && { ...handoff.action, editable: editableOf(policy, handoff.action) };
  const contexts =
    payloads &&
    handoff.hops.map(({ context }) =>
      'inline' in context ? context.inline : contextAt(payloads, context.command_offset),
    );
  const view: Handoff = {
    request_id,
    task_id,
    source_agent,
    status,
    terminal: ending !== undefined,
    title,
    question,
    answer_schema: inFieldOrder(handoff.answer_schema, handoff.field_order),
    action,
    action_hash,
    requested_action: payloads && requestedAction(handoff, action, payloads),
    pointers: contexts && [...new Set(contexts.flatMap((context) => context?.pointers ?? []))],
    hops: handoff.hops.map(({ hop }, index) => {
      const context = contexts?.[index];
      return merged(hop, { context: context && access === 'cold' ? { pointers: context.pointers ?? [] } : context });
    }),
    created_at: handoff.created_at,
    last_updated_at: handoff.updated_at,
    expires_at: handoff.expires_at,
    step_deadline: handoff.step_deadline,
    held_by: holderOf(handoff),
    poll_after_seconds: ending ? undefined : status.startsWith('awaiting') ? 5 : 1,
    traceparent: payloads && lastTraceparent(payloads),
  };
  const answeredIt = ending?.answered_by?.kind === principal.kind && ending.answered_by.id === principal.id;
  // Other parties' free text could repeat the context, so a cold target gets none of it.
  if (access === 'cold' && !answeredIt)
    return Object.assign(view, { choice: ending?.choice, answered_by: ending?.answered_by });
  const { context_offset, ...outcome } = ending ?? {};
  Object.assign(view, outcome, status === 'completed' && { constraints: outcome.constraints ?? [] });
  if (access === 'cold') return view;

  const request = payloads?.get(handoff.command_offset) as Command<'handoff.request'> | undefined;
  const signoffs = handoff.signoffs.map((signoff) => {
    const { human, choice, output, action_hash, at, channel, rationale, constraints } = signoff;
    return {
      human,
      choice,
      output,
      action_hash,
      at,
      channel,
      rationale,
      constraints,
      void: isVoid(handoff, signoff, policy) || undefined,
    };
  });
  const { passed_by, demand, ...tool } = handoff.judged ?? {};
  const contacts = handoff.attempts.map(({ human, channel, status, detail, reminder }) => ({
    human,
    channel,
    status,
    detail,
    reminder,
  }));
  const step = handoff.hops.at(-1)?.step;
  // One at a time, because `Object.assign` would turn the view into a hash table, which is slow to write as JSON.
  view.idempotency_key = handoff.idempotency_key;
  view.proposal = handoff.proposal;
  view.approvals_required = step?.mode === 'supervised' && !step.agent ? (step.approvals ?? 1) : undefined;
  view.required_roles = requiredRoles(handoff, policy);
  view.on_behalf_of = handoff.on_behalf_of;
  view.tool = handoff.judged && (tool as ToolVerdict);
  view.signoffs = signoffs.length > 0 ? signoffs : undefined;
  view.accepts_messages = handoff.accepts_messages;
  view.messages = handoff.messages;
  view.contacts = contacts.length > 0 ? contacts : undefined;
  view.answer_context = payloads && contextAt(payloads, context_offset);
  view.redeemed_at = handoff.redemption?.at;
  view.subjects = request?.body.subjects;
  view.metadata = request?.body.metadata;
  view.resume_state = access === 'source' ? request?.body.resume_state : undefined;
  return view;
}
