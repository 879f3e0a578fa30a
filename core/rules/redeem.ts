import type { Command, Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { actionHashOf } from '../ids.ts';
import { asSource } from './access.ts';
import type { Ruling } from './ruling.ts';

/** Spends an approval once, on exactly the approved action, before it lapses. */
export function redeem(r: Ruling, { body }: Command<'handoff.redeem'>): Reply {
  const { ending, redemption, action_hash } = asSource(r);
  if (!ending?.approval_expires_at) throw new PassdownError('not_approved', 'This handoff holds no approval');
  if (actionHashOf(body.action) !== action_hash) {
    throw new PassdownError('action_mismatch', 'action is not the one that was approved; see approved_action', {
      path: 'action',
    });
  }
  if (redemption?.key === body.redemption_key) return {};
  if (redemption) throw new PassdownError('already_redeemed', `This approval was spent at ${redemption.at}`);
  if (ending.approval_expires_at <= r.now) {
    throw new PassdownError('approval_lapsed', `This approval lapsed at ${ending.approval_expires_at}`);
  }
  r.emit('approval.redeemed', { action_hash, redemption_key: body.redemption_key });
  return {};
}
