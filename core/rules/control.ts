// Commands about the installation itself.
import type { Command, Reply } from '../../schemas/commands.ts';
import { hashOf } from '../canonical.ts';
import type { Ruling } from './ruling.ts';

export function pinInstallation(r: Ruling, { body }: Command<'installation.pin'>): Reply {
  if (!r.state.get('installation', '')) r.emit('installation.pinned', body);
  return {};
}

/**
 * Gives a policy its version, on partition 0. A router's start-up file counts only when it differs from the last
 * such file, so that a restart does not undo `policy apply`.
 */
export function applyPolicy(r: Ruling, { body: { policy, text, at_start } }: Command<'policy.apply'>): Reply {
  const current = r.state.get('policy', '');
  const hash = hashOf(policy);
  if (current && hash === (at_start ? current.start_hash : current.hash)) {
    return { data: { version: current.version, hash: current.hash, changed: false } };
  }
  const version = (current?.version ?? 0) + 1;
  const start_hash = at_start ? hash : current?.start_hash;
  r.emit('policy.changed', { version, hash, text, policy, author: r.actor, start_hash });
  return { data: { version, hash, changed: true } };
}

/** Copies partition 0's policy to another partition. A late or repeated copy changes nothing. */
export function adoptPolicy(r: Ruling, { body }: Command<'policy.adopt'>): Reply {
  if (body.version > (r.state.get('policy', '')?.version ?? 0)) r.emit('policy.changed', body);
  return {};
}

export function revokeToken(r: Ruling, { body }: Command<'token.revoke'>): Reply {
  if (!r.state.get('revoked', body.token_id)) r.emit('token.revoked', body);
  return {};
}
