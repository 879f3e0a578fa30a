import type { Command, NamedWorker, Reply } from '../../schemas/commands.ts';
import { durationMs } from '../../schemas/duration.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { DecisionBuilder } from '../engine/decision-builder.ts';
import type { Lease } from '../engine/state.ts';
import { later } from '../engine/time.ts';
import { isSuspended } from '../policy/in-force.ts';
import { asHolder, asTarget } from './access.ts';

function grant(d: DecisionBuilder, { token, lease_ms }: Lease, seconds: number | undefined): Reply {
  const ms = seconds === undefined ? (lease_ms ?? durationMs(d.policy.lease)) : Math.ceil(seconds * 1000);
  const expires_at = later(d.now, ms);
  d.emit('lease.granted', { lease: token, expires_at, lease_ms: ms });
  return { lease: token, lease_expires_at: expires_at };
}

/** A claim that quotes the offer's lease keeps it. Any other gets a new one, which makes the offer stale. */
export function claim(d: DecisionBuilder, { body }: Command<'handoff.claim'>): Reply {
  const lease = body.lease === undefined ? asTarget(d) : asHolder(d, body.lease);
  if (lease.expires_at) throw new PassdownError('lease_held', 'Another worker holds this handoff');
  return grant(d, { token: body.lease ?? d.token('lease') }, body.lease_seconds);
}

/** Grants a handoff that has just been routed to the worker that its request names, if that worker could claim it. */
export function grantToWorker(d: DecisionBuilder, { actor, lease, lease_seconds }: NamedWorker): Reply {
  const { request_id, status, hops } = d.handoff;
  if (status !== 'queued' || hops.at(-1)?.step.agent !== actor.id || isSuspended(d.policy, actor)) return {};
  d.attempt({ actor, request_id }, (inner) => grant(inner, { token: lease }, lease_seconds));
  return { worker_lease: lease };
}

export function heartbeat(d: DecisionBuilder, { body }: Command<'handoff.heartbeat'>): Reply {
  return grant(d, asHolder(d, body.lease), body.lease_seconds);
}
