// What a partition knows of each task's erasures and its hold.
import type { Event } from '../../schemas/events.ts';
import type { Draft } from '../engine/state.ts';
import { scopeOf } from './pointers.ts';
import type { Custody } from './rows.ts';

export function currentScope(taskId: string, custody: Custody | undefined): string {
  return scopeOf(taskId, custody?.erasures ?? 0);
}

/** The task's scopes whose erasure has been decided, oldest first. */
export function erasedScopes(taskId: string, custody: Custody | undefined): string[] {
  return Array.from({ length: custody?.erasures ?? 0 }, (_, count) => scopeOf(taskId, count));
}

/** A hold on a subject is the hold of a task that stands for them, so it covers the tasks that come later too. */
export function taskOfSubject(digest: string): string {
  return `subject:${digest}`;
}

export function evolveCustody(state: Draft, event: Event<'task.erased' | 'task.held' | 'task.released'>): void {
  const { task_id = '', at, actor } = event;
  const { erasures = 0 } = state.get('custody', task_id) ?? {};
  if (event.type !== 'task.held') {
    return state.set('custody', task_id, { erasures: erasures + Number(event.type === 'task.erased') });
  }
  const { reason, subject } = event.data;
  state.set('custody', task_id, { erasures, hold: { at, by: actor.id, reason, subject } });
}
