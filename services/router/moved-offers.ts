// An embedded server has no agents' topics, so the work that waited when it moved to a cluster was never offered there.
import type { Bus } from '../../bus/bus.ts';
import { INDEX, readIndexEntry } from '../../core/engine/indexes.ts';
import type { OutboxRecord } from '../../core/engine/outbox-records.ts';
import type { HandoffState } from '../../core/engine/state.ts';
import type { Outbox } from './outbox.ts';

/** A row can be megabytes, and a page's are held together. */
const PAGE = 16;

function offerOf(handoff: HandoffState | undefined): OutboxRecord[] {
  const agent = handoff?.hops.at(-1)?.step.agent;
  if (!agent || !handoff.lease || handoff.lease.expires_at) return [];
  const { request_id, lease } = handoff;
  const record = { type: 'handoff.offered', event_id: `${request_id}.moved`, request_id, lease: lease.token } as const;
  return [{ agent, record, handoff, full: true }];
}

/** Offers every unclaimed handoff of the partition to its agent, oldest first. A repeat sends the same records. */
export async function offerWaitingWork(
  { store, rows }: Bus,
  outbox: Outbox,
  partition: number,
  signal: AbortSignal,
): Promise<void> {
  const inForce = await rows.policy(partition);
  const range = { after: `${INDEX.open}/`, before: `${INDEX.open}/~`, limit: PAGE };
  for (let page; inForce && (page = await store.scan(partition, range)).length > 0;) {
    signal.throwIfAborted();
    const ids = page.map((indexEntry) => readIndexEntry(indexEntry).id);
    await outbox.send((await rows.many(partition, 'handoff', ids)).flatMap(offerOf), inForce.policy);
    range.after = page.at(-1) as string;
  }
  // A store that was emptied meanwhile gives a short list. This read then fails, and the router begins again.
  await rows.position(partition);
}
