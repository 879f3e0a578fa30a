// The two ways in which an agent hands work over: a request and a pass.
import type { Signals } from '../../schemas/bodies.ts';
import type { Command, Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { MAX_HANDOFF_BYTES } from '../../schemas/limits.ts';
import { checkBehind } from '../checks/rules.ts';
import { confidenceOf } from '../confidence.ts';
import { actionHashOf } from '../ids.ts';
import { later } from '../time.ts';
import { asHolder } from './access.ts';
import { checkOpenLimits } from './limits.ts';
import { planFor } from './route.ts';
import type { Ruling } from './ruling.ts';
import { DAY_MS, oversightOf, startStep, type Cargo } from './steps.ts';
import { checkVerdict } from './verdict.ts';

/** Cargo for a hop whose context came with the command. */
export function commandCargo(r: Ruling, signals: Signals | undefined): Cargo {
  const { command, offset } = r.occasion;
  return {
    source_agent: r.actor.id,
    confidence: confidenceOf(r.policy, r.actor.id, signals),
    context: { command_offset: offset },
    context_hash: command.context?.hash as string,
  };
}

/** The handoff's size with this command added. Refuses what would not fit, and leaves the lease as it was. */
export function grownBytes(r: Ruling): number {
  const bytes = r.handoff.bytes + (r.occasion.command.bytes ?? 0);
  if (bytes <= MAX_HANDOFF_BYTES) return bytes;
  const room = MAX_HANDOFF_BYTES - r.handoff.bytes;
  throw new PassdownError('too_large', `A handoff may hold 4 MiB over all its hops; this one has ${room} bytes left`, {
    path: 'context',
  });
}

export function request(r: Ruling, { body, content_hash = '', bytes = 0 }: Command<'handoff.request'>): Reply {
  const existing = r.find();
  if (existing?.content_hash === content_hash) return {};
  if (existing) {
    const { request_id } = existing;
    const message = `idempotency_key was already used in this task for other content, by ${request_id}`;
    throw new PassdownError('idempotency_conflict', message, { request_id, path: 'idempotency_key' });
  }
  const { task_id, context, signals, resume_state, metadata, expires_in_seconds, ...kept } = body;
  r.emit('handoff.accepted', {
    ...kept,
    check_id: checkBehind(r, body),
    action_hash: body.action && actionHashOf(body.action),
    content_hash,
    bytes,
    expires_at: later(r.now, expires_in_seconds === undefined ? DAY_MS : expires_in_seconds * 1000),
    fixed_expiry: expires_in_seconds !== undefined,
    command_offset: r.occasion.offset,
  });
  startStep(r, { ...planFor(r.policy, r.handoff), afresh: true }, commandCargo(r, signals));
  checkOpenLimits(r);
  return {};
}

export function pass(r: Ruling, { body }: Command<'handoff.pass'>): Reply {
  asHolder(r, body.lease);
  const before = r.handoff;
  const { handoff_reason, action, proposal, capability = before.capability } = body;
  if (action && before.question && !before.action) {
    // The source can resume only from the choices that it listed.
    const message = 'action cannot replace the question that the source asked; request a handoff of your own for it';
    throw new PassdownError('invalid_request', message, { path: 'action' });
  }
  const action_hash = action && actionHashOf(action);
  r.emit('handoff.passed', { handoff_reason, capability, action, action_hash, bytes: grownBytes(r) });
  if (proposal) {
    checkVerdict(r.handoff, proposal, 'proposal.');
    r.emit('proposal.made', { ...proposal, agent: r.actor.id });
  }
  const plan = planFor(r.policy, { ...r.handoff, source_agent: r.actor.id });
  startStep(r, { ...plan, ...oversightOf(before), afresh: true }, commandCargo(r, body.signals));
  return {};
}
