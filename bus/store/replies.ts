// How stored replies are found again, to be dropped. Those of one commit share index entries.
import { readIndexEntry } from '../../core/engine/indexes.ts';
import { groupBy } from '../log/batches.ts';
import type { Range, Store } from '../ports.ts';

/** SQLite keeps a key of up to about 1,000 bytes within its tree. */
const IDS_PER_ENTRY = 20;
const ENTRIES_AT_ONCE = 500;
const IDS_AT_ONCE = 2000;

/** Fewer entries in place of one for each reply. Each lists several commands' ids, under the latest of their times. */
export function sharedEntries(own: string[]): string[] {
  const entries: string[] = [];
  for (const [index, all] of groupBy(own.map(readIndexEntry), (entry) => entry.index)) {
    for (let at = 0; at < all.length; at += IDS_PER_ENTRY) {
      const group = all.slice(at, at + IDS_PER_ENTRY);
      const latest = group.reduce((most, { time }) => (time > most ? time : most), '');
      entries.push(`${index}/${latest}/${group.map(({ id }) => id).join()}`);
    }
  }
  return entries;
}

/** The first entries in a range, and the commands' ids in them. */
export async function repliesDue(
  store: Store,
  partition: number,
  range: Omit<Range, 'limit'>,
): Promise<{ entries: string[]; ids: string[]; more: boolean }> {
  const entries: string[] = [];
  const ids: string[] = [];
  for (const entry of await store.scan(partition, { ...range, limit: ENTRIES_AT_ONCE })) {
    entries.push(entry);
    if (ids.push(...readIndexEntry(entry).id.split(',')) >= IDS_AT_ONCE) break;
  }
  return { entries, ids, more: entries.length === ENTRIES_AT_ONCE || ids.length >= IDS_AT_ONCE };
}
