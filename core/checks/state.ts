import type { Signals } from '../../schemas/bodies.ts';
import type { Event } from '../../schemas/events.ts';
import type { Confidence } from '../../schemas/handoff.ts';
import type { Draft, State } from '../engine/state.ts';
import { hasChange } from '../engine/versions.ts';
import { loggedCheckIdOf } from './ids.ts';
import type { CheckRow } from './rows.ts';

/** Each agent in a task counts its own usage, so each has its own baseline. A name holds no slash. */
export const budgetId = (agent: string, taskId: string): string => `${agent}/${taskId}`;

export function signalsOf(confidence: Confidence | null | undefined): Signals | undefined {
  if (!confidence) return undefined;
  const { rule_engine, model_judgment, data_completeness } = confidence.breakdown;
  return {
    rule_engine: rule_engine.value,
    model_judgment: model_judgment.value,
    data_completeness: data_completeness.value,
  };
}

export function checkRowOf({ actor, task_id = '', data }: Event<'check.made'>): CheckRow {
  return { agent: actor.id, task_id, proceed: data.proceed, signals: signalsOf(data.confidence), spike: data.spike };
}

/** The check with this id, whichever version of the rules made it. The id may be any text. */
export function findCheck(state: State, checkId: string): CheckRow | undefined {
  const id = loggedCheckIdOf(checkId);
  const logged = id === undefined ? undefined : state.get('logged_check', id);
  return logged?.check_id === checkId ? logged : state.get('check', checkId);
}

export function evolveChecks(state: Draft, event: Event<'check.made' | 'baseline.raised'>): void {
  const { task_id = '', actor } = event;
  if (event.type === 'baseline.raised') {
    const id = budgetId(event.data.agent, task_id);
    const last_spike = state.get('budget', id)?.last_spike ?? event.data.check_id;
    return state.set('budget', id, { last_spike, approved: event.data.baseline });
  }
  const { check_id, spike } = event.data;
  const logged = hasChange(event.rules_version, 'checks_are_read_from_the_log') ? loggedCheckIdOf(check_id) : undefined;
  if (logged === undefined) state.set('check', check_id, checkRowOf(event));
  else state.set('logged_check', logged, { check_id, ...checkRowOf(event) });
  const id = budgetId(actor.id, task_id);
  if (spike) state.set('budget', id, { ...state.get('budget', id), last_spike: check_id });
}
