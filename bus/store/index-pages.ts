// The indexes that list handoffs for ever only grow, so their entries are gathered into pages. A page is itself one
// entry, `+index/time/id/…`: its oldest entry, and then the others in short form. An index's pages never overlap, and
// entries that are in no page yet are loose.
import { isPermanent, readIndexEntry } from '../../core/engine/indexes.ts';
import { groupBy } from '../log/batches.ts';
import type { Commit, Range, Store } from '../ports.ts';
import { longPlaces, shortPlaces } from './short-forms.ts';

const PAGE = '+';
/** SQLite keeps a key of up to about 1,000 bytes within its tree. */
const PAGE_ENTRIES = 24;
/** An index is paged each time that it has gained this many entries. */
const PAGE_AFTER = 2 * PAGE_ENTRIES;
const MAX_LOOSE_AT_ONCE = 20 * PAGE_ENTRIES;

type EntryChanges = Pick<Commit, 'addEntries' | 'removeEntries'>;

const indexOf = (entry: string): string => entry.slice(0, entry.indexOf('/'));

function entriesIn(page: string): string[] {
  const [index, time, id, rest = ''] = page.slice(PAGE.length).split('/');
  return [`${index}/${time}/${id}`, ...longPlaces(rest).map((place) => `${index}/${place.time}/${place.id}`)];
}

/** Pages of even size, so that entries which come late cannot split off a page each. */
function pagesOf(entries: string[]): string[] {
  const sorted = [...new Set(entries)].sort();
  const size = Math.ceil(sorted.length / Math.ceil(sorted.length / PAGE_ENTRIES));
  const pages: string[] = [];
  for (let at = 0; at < sorted.length; at += size) {
    const others = sorted.slice(at + 1, at + size).map(readIndexEntry);
    pages.push(`${PAGE}${sorted[at]}/${shortPlaces(others)}`);
  }
  return pages;
}

/** The last page of an index that begins before a bound in it. */
async function pageBefore(store: Store, partition: number, bound: string): Promise<string | undefined> {
  const range = { after: `${PAGE}${indexOf(bound)}/`, before: PAGE + bound, limit: 1, reverse: true };
  return (await store.scan(partition, range))[0];
}

async function scanPages(
  store: Store,
  partition: number,
  { after, before, limit, reverse }: Range,
): Promise<Set<string>> {
  // The page that holds `after` begins before it.
  const first = reverse ? undefined : await pageBefore(store, partition, after);
  const range = {
    after: first?.slice(0, first.lastIndexOf('/')) ?? `${PAGE}${indexOf(after)}/`,
    before: PAGE + before,
    limit: Math.ceil(limit / (PAGE_ENTRIES / 2)) + 1,
    reverse,
  };
  // A page that is rewritten between two scans can be met twice.
  const found = new Set<string>();
  for (;;) {
    const pages = await store.scan(partition, range);
    for (const page of pages) {
      const entries = entriesIn(page);
      for (const entry of entries) if (entry > after && entry < before) found.add(entry);
      if (found.size >= limit || (reverse && (entries[0] as string) <= after)) return found;
    }
    if (pages.length < range.limit) return found;
    range[reverse ? 'before' : 'after'] = pages.at(-1) as string;
  }
}

/** `Store.scan` within one index, whether its entries are loose or in pages. */
export async function scanWithPages(store: Store, partition: number, range: Range): Promise<string[]> {
  const loose = await store.scan(partition, range);
  if (!isPermanent(indexOf(range.after))) return loose;
  // Entries only move into pages, so to read the pages second misses none.
  const sorted = [...new Set([...loose, ...(await scanPages(store, partition, range))])].sort();
  return (range.reverse ? sorted.reverse() : sorted).slice(0, range.limit);
}

/** Puts one partition's entries into pages, as part of its router's commits. */
export class IndexPager {
  readonly #store: Store;
  readonly #partition: number;
  /** By index, since it was last paged. A restart only delays the next time. */
  readonly #gained = new Map<string, number>();

  constructor(store: Store, partition: number) {
    this.#store = store;
    this.#partition = partition;
  }

  /** Changes with the same effect on a scan as adding these entries. */
  async changesFor(added: string[]): Promise<EntryChanges> {
    const changes: EntryChanges = { addEntries: [], removeEntries: [] };
    const paging: Promise<void>[] = [];
    for (const [index, entries] of groupBy(added, indexOf)) {
      const gained = isPermanent(index) ? (this.#gained.get(index) ?? 0) + entries.length : 0;
      if (gained > 0) this.#gained.set(index, gained < PAGE_AFTER ? gained : 0);
      if (gained < PAGE_AFTER) for (const entry of entries) changes.addEntries.push(entry);
      else paging.push(this.#page(index, entries, changes));
    }
    await Promise.all(paging);
    return changes;
  }

  async #page(index: string, added: string[], { addEntries, removeEntries }: EntryChanges): Promise<void> {
    const range = { after: `${index}/`, before: `${index}/~`, limit: MAX_LOOSE_AT_ONCE, reverse: true };
    const loose = await this.#store.scan(this.#partition, range);
    removeEntries.push(...loose);
    for (const rest = [...loose, ...added].sort(); rest.length > 0;) {
      const page = await pageBefore(this.#store, this.#partition, `${rest.at(-1)}~`);
      const held = page === undefined ? [] : entriesIn(page);
      const joining = rest.splice(rest.findIndex((entry) => entry >= (held[0] ?? '')));
      const pages = pagesOf([...held, ...joining]);
      if (page !== undefined && !pages.includes(page)) removeEntries.push(page);
      addEntries.push(...pages.filter((own) => own !== page));
    }
  }
}
