// The two ways in which an agent hands work over: a request and a pass.
import type { Signals } from '../../schemas/bodies.ts';
import type { Command, Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { handoffLimitOf, sizeText } from '../../schemas/limits.ts';
import { confidenceOf } from '../checks/confidence.ts';
import { checkBehind } from '../checks/rules.ts';
import { hashOf } from '../engine/canonical.ts';
import type { DecisionBuilder } from '../engine/decision-builder.ts';
import { merged } from '../engine/merged.ts';
import { later } from '../engine/time.ts';
import { asHolder } from './access.ts';
import { actionHashOf } from './ids.ts';
import { recordJudgment } from './judged-plan.ts';
import { grantToWorker } from './lease.ts';
import { checkOpenLimits } from './limits.ts';
import { planFor, transferOf } from './route.ts';
import { DAY_MS, startStep, type HopPayload } from './steps.ts';
import { oversightOf } from './usable-steps.ts';
import { checkVerdict } from './verdict.ts';

/** The payload of a hop whose context came with the command. */
export function commandPayload(d: DecisionBuilder, signals: Signals | undefined): HopPayload {
  const { command, offset } = d.context;
  return {
    source_agent: d.actor.id,
    confidence: confidenceOf(d.policy, d.actor.id, signals),
    context: { command_offset: offset },
    context_hash: command.context?.hash as string,
  };
}

/** The handoff's size with this command added. Refuses what would not fit, and leaves the lease as it was. */
export function grownBytes(d: DecisionBuilder, path = 'context'): number {
  const bytes = d.handoff.bytes + (d.context.command.bytes ?? 0);
  const limit = handoffLimitOf(d.state.get('installation', ''));
  if (bytes <= limit) return bytes;
  const room = limit - d.handoff.bytes;
  const message = `A handoff may hold ${sizeText(limit)} over all its hops; this one has ${room} bytes left`;
  throw new PassdownError('too_large', message, { path });
}

export function request(
  d: DecisionBuilder,
  { body, content_hash = '', bytes = 0, sealed, worker }: Command<'handoff.request'>,
): Reply {
  const existing = d.find();
  if (existing?.content_hash === content_hash) return {};
  // The first may have come before the vault was turned on.
  if (existing && !existing.scope && sealed && existing.content_hash === hashOf(d.open(body))) return {};
  if (existing) {
    const { request_id } = existing;
    const message = `idempotency_key was already used in this task for other content, by ${request_id}`;
    throw new PassdownError('idempotency_conflict', message, { request_id, path: 'idempotency_key' });
  }
  const { signals, expires_in_seconds } = body;
  d.emit('handoff.accepted', {
    idempotency_key: body.idempotency_key,
    handoff_reason: body.handoff_reason,
    title: body.title,
    capability: body.capability,
    question: body.question,
    action: body.action,
    recipient: body.recipient,
    safe_default: body.safe_default,
    preview_id: body.preview_id,
    on_behalf_of: d.actor.on_behalf_of ?? body.on_behalf_of,
    accepts_messages: body.accepts_messages,
    answer_schema: body.answer_schema,
    field_order: d.context.command.field_order,
    check_id: checkBehind(d, body),
    action_hash: body.action && actionHashOf(body.action),
    content_hash,
    bytes,
    expires_at: later(d.now, expires_in_seconds === undefined ? DAY_MS : expires_in_seconds * 1000),
    fixed_expiry: expires_in_seconds !== undefined,
    command_offset: d.context.offset,
    scope: sealed?.scope,
    long_question: sealed?.long_question,
  });
  const plan = planFor(d.policy, transferOf(d.handoff, d.open), d.has('routes_match_any_spelling'));
  if (plan.supervised && body.safe_default !== undefined) {
    throw new PassdownError(
      'invalid_request',
      'safe_default is not allowed with an action that the policy asks about',
      { path: 'safe_default' },
    );
  }
  recordJudgment(d, plan);
  startStep(d, merged(plan, { resetsExpiry: true }), commandPayload(d, signals));
  checkOpenLimits(d);
  return worker ? grantToWorker(d, worker) : {};
}

export function pass(d: DecisionBuilder, { body }: Command<'handoff.pass'>): Reply {
  asHolder(d, body.lease);
  const before = d.handoff;
  const { handoff_reason, action, proposal, capability = before.capability } = body;
  if (action && (before.question ?? before.answer_schema) && !before.action) {
    // A pass cannot replace the source's question with an action: the source can resume only from choices that it
    // listed.
    const message = 'action cannot replace the question that the source asked; request a handoff of your own for it';
    throw new PassdownError('invalid_request', message, { path: 'action' });
  }
  const action_hash = action && actionHashOf(action);
  d.emit('handoff.passed', { handoff_reason, capability, action, action_hash, bytes: grownBytes(d) });
  if (proposal) {
    checkVerdict(d, proposal, 'proposal.');
    const { choice, output, rationale, constraints } = proposal;
    d.emit('proposal.made', { agent: d.actor.id, choice, output, rationale, constraints });
  }
  const plan = planFor(d.policy, transferOf(d.handoff, d.open, d.actor.id), d.has('routes_match_any_spelling'));
  recordJudgment(d, plan);
  startStep(d, { ...plan, ...oversightOf(before), resetsExpiry: true }, commandPayload(d, body.signals));
  return {};
}
