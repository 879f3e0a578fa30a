import { groupBy } from '../../bus/batches.ts';
import type { MarkQuery } from '../../bus/rows.ts';
import { sleep } from '../../bus/runtime.ts';
import { isRequestId, partitionOfRequest, partitionOfTask } from '../../core/ids.ts';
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
const FIRST_CHUNK = 128;
const MAX_CHUNK = 512;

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

/** The rows for these ids, in their order, with one read for each partition. */
export async function readHandoffs({ bus }: Desk, ids: string[]): Promise<(HandoffState | undefined)[]> {
  const groups = groupBy(ids.filter(isRequestId), (id) => partitionOfRequest(id, bus.installation.partitions));
  const rows = await Promise.all([...groups].map(([partition, own]) => bus.rows.many(partition, 'handoff', own)));
  const byId = new Map(rows.flat().map((row) => [row?.request_id, row]));
  return ids.map((id) => byId.get(id));
}

/** The handoffs of some indexes, merged. A later scan can go on `from` any position. */
export async function* scanHandoffs(
  desk: Desk,
  indexes: string[],
  { reverse, from }: Pick<MarkQuery, 'reverse' | 'from'>,
): AsyncGenerator<{ handoff: HandoffState; position: string }> {
  for (let limit = FIRST_CHUNK; ; limit = Math.min(2 * limit, MAX_CHUNK)) {
    const marks = await desk.bus.rows.merged(indexes, { limit, reverse, from });
    const handoffs = await readHandoffs(
      desk,
      marks.map(({ id }) => id),
    );
    for (const [index, { time, id }] of marks.entries()) {
      const handoff = handoffs[index];
      from = `${time}/${id}`;
      if (handoff) yield { handoff, position: from };
    }
    if (marks.length < limit) return;
    // An embedded store answers without a pause, and a long scan must leave room for the router.
    await sleep(desk.bus.runtime, 0);
  }
}

async function* ofIndexes(desk: Desk, indexes: string[], from: string | undefined): AsyncGenerator<HandoffState> {
  for await (const { handoff } of scanHandoffs(desk, indexes, { reverse: true, from })) yield handoff;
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
