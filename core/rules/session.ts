import type { Command, Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Ruling } from './ruling.ts';

/** Records a sign-in. A link is spent by revoking its id, so the log alone keeps it from being used twice. */
export function startSession(r: Ruling, { body }: Command<'session.start'>): Reply {
  if (body.link_id !== undefined) {
    if (r.state.get('revoked', body.link_id)) {
      throw new PassdownError('unauthenticated', 'This link has already been used. Ask for a new one.');
    }
    r.emit('token.revoked', { token_id: body.link_id });
  }
  r.emit('session.started', body);
  return {};
}
