import type { Command, Reply } from '../../schemas/commands.ts';
import { durationMs } from '../../schemas/duration.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Lease } from '../state.ts';
import { later } from '../time.ts';
import { asHolder, asTarget } from './access.ts';
import type { Ruling } from './ruling.ts';

function grant(r: Ruling, { token, lease_ms }: Lease, seconds: number | undefined): Reply {
  const ms = seconds === undefined ? (lease_ms ?? durationMs(r.policy.lease)) : Math.ceil(seconds * 1000);
  const expires_at = later(r.now, ms);
  r.emit('lease.granted', { lease: token, expires_at, lease_ms: ms });
  return { lease: token, lease_expires_at: expires_at };
}

/** A claim that quotes the offer's lease keeps it. Any other gets a new one, which makes the offer stale. */
export function claim(r: Ruling, { body }: Command<'handoff.claim'>): Reply {
  const lease = body.lease === undefined ? asTarget(r) : asHolder(r, body.lease);
  if (lease.expires_at) throw new PassdownError('lease_held', 'Another worker holds this handoff');
  return grant(r, { token: body.lease ?? r.token('lease') }, body.lease_seconds);
}

export function heartbeat(r: Ruling, { body }: Command<'handoff.heartbeat'>): Reply {
  return grant(r, asHolder(r, body.lease), body.lease_seconds);
}
