// The attempt grant: a notifier sends only after the router has granted its own token.
import type { Command, Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Ruling } from '../rules/ruling.ts';
import { endStep } from '../rules/steps.ts';
import { currentHop } from '../state.ts';
import { later } from '../time.ts';
import { liveAttempts } from './state.ts';
import { wantNextChannel } from './want.ts';

export const REPORT_WITHIN_MS = 30_000;

export function requestAttempt(r: Ruling, { body: { attempt, token_hash } }: Command<'attempt.request'>): Reply {
  const wanted = liveAttempts(r.handoff).some(([index, { status }]) => index === attempt && status === 'wanted');
  if (!wanted) throw new PassdownError('attempt_taken', 'This attempt is not wanted any more');
  r.emit('attempt.granted', { attempt, token_hash, report_by: later(r.now, REPORT_WITHIN_MS) });
  return {};
}

export function reportAttempt(r: Ruling, { body }: Command<'attempt.report'>): Reply {
  const attempt = r.handoff.attempts[body.attempt];
  if (attempt?.status !== 'granted' || attempt.token_hash !== body.token_hash) {
    throw new PassdownError('attempt_taken', 'This token does not hold the attempt');
  }
  r.emit('attempt.ended', { attempt: body.attempt, outcome: body.outcome, detail: body.detail });
  if (!liveAttempts(r.handoff).some(([index]) => index === body.attempt)) return {};
  if (body.outcome === 'failed' || body.outcome === 'unusable') wantNextChannel(r, attempt.human);

  const statuses = liveAttempts(r.handoff).map(([, { status }]) => status);
  const hopeful = statuses.some((status) => status === 'wanted' || status === 'granted' || status === 'delivered');
  // A contact only points to a supervised handoff, which stays in the inbox whatever became of the contact.
  if (hopeful || currentHop(r.handoff).hop.transfer_mode === 'supervised') return {};
  endStep(r, statuses.includes('unanswered') ? 'unanswered' : 'unreachable');
  return {};
}

export function attemptDeadlines(handoff: Ruling['handoff']): string[] {
  return liveAttempts(handoff).flatMap(([, { report_by }]) => report_by ?? []);
}

/** A notifier that went silent gives its attempt back: a webhook may repeat, under one message id. */
export function fireAttemptDeadlines(r: Ruling): void {
  for (const [attempt, { report_by }] of liveAttempts(r.handoff)) {
    if (report_by !== undefined && report_by <= r.now) r.emit('attempt.released', { attempt });
  }
}
