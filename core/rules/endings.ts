import type { Failure } from '../../schemas/handoff.ts';
import { mayHaveContacted } from '../contacts/state.ts';
import type { Ruling } from './ruling.ts';

export function fail(r: Ruling, error: Pick<Failure, 'code' | 'message'> & Partial<Failure>): void {
  const { code, message, retryable = false, retry_after_seconds = null } = error;
  const may_have_contacted = mayHaveContacted(r.handoff);
  r.emit('handoff.failed', { error: { code, message, retryable, retry_after_seconds, may_have_contacted } });
}

/** Nobody answered. The safe default is reported, and never counts as an answer. */
export function endUnanswered(r: Ruling, type: 'handoff.expired' | 'handoff.unanswered'): void {
  r.emit(type, { default_choice: r.handoff.safe_default });
}
