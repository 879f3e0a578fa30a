// What stands in the way of an erasure, by the store. The command on the task's partition has the last word on the
// task itself. A subject's hold may be on another partition, so it is checked here alone.
import { partitionOfTask } from '../../core/handoffs/ids.ts';
import { taskOfSubject } from '../../core/vault/custody.ts';
import type { Custody } from '../../core/vault/rows.ts';
import { erasureObstacle } from '../../core/vault/rules.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Bus } from '../bus.ts';
import type { Scope } from './port.ts';

export function custodyOf({ rows, installation }: Bus, taskId: string): Promise<Custody | undefined> {
  return rows.one(partitionOfTask(taskId, installation.partitions), 'custody', taskId);
}

export async function obstacleTo(bus: Bus, scope: Scope, subjects: string[]): Promise<PassdownError | undefined> {
  const { task_id, partition } = scope;
  const [task, own, ...others] = await Promise.all([
    bus.rows.one(partition, 'task', task_id),
    custodyOf(bus, task_id),
    ...subjects.map((digest) => custodyOf(bus, taskOfSubject(digest))),
  ]);
  const hold = others.find((custody) => custody?.hold)?.hold;
  if (!hold) return erasureObstacle(task_id, task, own);
  const message = `Task ${task_id} is about a subject under a hold, which ${hold.by} placed at ${hold.at}. It cannot be erased while that hold stands`;
  return new PassdownError('on_hold', message);
}
