import { partitionOfTask } from '../../core/ids.ts';
import { INDEX } from '../../core/marks.ts';
import { humanOf } from '../../core/policy/lookup.ts';
import type { HandoffState } from '../../core/state.ts';
import type { ListQuery } from '../../schemas/bodies.ts';
import type { Handoff, HandoffPage } from '../../schemas/handoff.ts';
import { MAX_HANDOFF_BYTES } from '../../schemas/limits.ts';
import type { Principal } from '../../schemas/primitives.ts';
import { isTerminal } from '../../schemas/statuses.ts';
import type { Desk } from './desk.ts';

/** A page stops after looking at this many, so it can be short or empty and still have a `next`. */
const MAX_EXAMINED = 5000;
const CHUNK = 200;

async function* ofTask({ bus }: Desk, taskId: string, after: string | undefined): AsyncGenerator<HandoffState> {
  const partition = partitionOfTask(taskId, bus.installation.partitions);
  let id = after
    ? (await bus.rows.handoff(after.slice(after.indexOf('/') + 1)))?.previous_in_task
    : (await bus.rows.one(partition, 'task', taskId))?.last_request_id;
  while (id !== undefined) {
    const handoff = await bus.rows.handoff(id);
    if (handoff?.task_id !== taskId) return;
    yield handoff;
    id = handoff.previous_in_task;
  }
}

async function* ofIndexes({ bus }: Desk, indexes: string[], from: string | undefined): AsyncGenerator<HandoffState> {
  for (;;) {
    const marks = await bus.rows.merged(indexes, { limit: CHUNK, reverse: true, from });
    for (const handoff of await Promise.all(marks.map(({ id }) => bus.rows.handoff(id)))) if (handoff) yield handoff;
    const last = marks[CHUNK - 1];
    if (!last) return;
    from = `${last.time}/${last.id}`;
  }
}

async function indexesFor(desk: Desk, { kind, id }: Principal, status: ListQuery['status']): Promise<string[]> {
  if (status && !isTerminal(status)) return [INDEX.open];
  if (kind === 'agent') return [INDEX.party('agent', id)];
  if (kind !== 'human') return [INDEX.all];
  const roles = humanOf(await desk.policy(), id)?.roles ?? [];
  return [INDEX.party('human', id), ...roles.map((role) => INDEX.party('role', role))];
}

function fitsQuery(handoff: HandoffState, { status, idempotency_key }: ListQuery): boolean {
  if (idempotency_key !== undefined && handoff.idempotency_key !== idempotency_key) return false;
  return status === undefined || (status === 'open' ? !handoff.ending : handoff.status === status);
}

/** The handoffs that a caller is party to, newest first. */
export async function listHandoffs(desk: Desk, who: Principal, query: ListQuery): Promise<HandoffPage> {
  // An empty index says nothing while the store is being rebuilt.
  await desk.directory.requireEverywhere(1);
  const { task_id, view: detail = 'full' } = query;
  const after = query.next?.replace('_', '/');
  const candidates = task_id
    ? ofTask(desk, task_id, after)
    : ofIndexes(desk, await indexesFor(desk, who, query.status), after);
  const handoffs: Handoff[] = [];
  let [examined, bytes] = [0, 0];
  let next: string | null = null;
  for await (const handoff of candidates) {
    if (handoffs.length === Number(query.limit ?? 100) || examined++ === MAX_EXAMINED || bytes > MAX_HANDOFF_BYTES) {
      return { handoffs, next };
    }
    next = `${handoff.created_at}_${handoff.request_id}`;
    const view = fitsQuery(handoff, query) && (await desk.viewOf(handoff, who, detail));
    if (!view) continue;
    handoffs.push(view);
    bytes += handoff.bytes;
  }
  return { handoffs, next: null };
}
