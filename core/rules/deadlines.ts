import { attemptDeadlines, fireAttemptDeadlines } from '../contacts/attempts.ts';
import type { HandoffState } from '../state.ts';
import { endUnanswered } from './endings.ts';
import type { Ruling } from './ruling.ts';
import { endStep } from './steps.ts';

/** When a handoff next needs the router without any command. A live lease holds off the step's deadline. */
export function nextDeadline(handoff: HandoffState): string | undefined {
  if (handoff.ending) return undefined;
  const times = [handoff.lease?.expires_at ?? handoff.step_deadline, ...attemptDeadlines(handoff)];
  return times.reduce<string>((first, time) => (time !== undefined && time < first ? time : first), handoff.expires_at);
}

/** Afterwards the handoff has ended, or its next deadline is in the future. */
export function fireDeadlines(r: Ruling): void {
  const { expires_at, lease, step_deadline } = r.handoff;
  if (expires_at <= r.now) return endUnanswered(r, 'handoff.expired');
  fireAttemptDeadlines(r);
  if (lease?.expires_at !== undefined && lease.expires_at > r.now) return;
  const overdue = step_deadline !== undefined && step_deadline <= r.now;
  if (lease?.expires_at !== undefined) r.emit('lease.lapsed', { next_lease: overdue ? undefined : r.token('lease') });
  if (overdue) endStep(r, 'deadline');
}
