// The store as everybody reads it: whole rows and single index entries, however the router has packed them.
import { LRUCache } from 'lru-cache';
import type { Tables } from '../../core/engine/state.ts';
import { FairQueue } from '../memory/fair-queue.ts';
import type { Commit, Log, Range, Snapshot, Store } from '../ports.ts';
import type { Runtime } from '../runtime.ts';
import { scanWithPages } from './index-pages.ts';
import { longForm, shortReply, shortTask } from './short-forms.ts';
import { isTombstone, readBack, rowLengthOf, tombstoneOf } from './tombstones.ts';

/** The first version of the rules whose processes all read a packed store. */
export const PACKED_FROM_VERSION = 2;

const HANDOFF = 'handoff/';
/** Room for the largest row, beside those that have just ended. */
const COPIES_BYTES = 6 * 1024 * 1024;
/** Each holds one read of the log. Lists get half of them, so that a single row never waits behind lists. */
const READS_AT_ONCE = 16;

/** A tombstone names its decisions, so what is kept under this key is never out of date. */
const copyKey = (key: string, tombstone: string): string => key + tombstone;

export class PackedStore implements Store {
  /** The back end, with what it holds as it holds it. */
  readonly raw: Store;
  readonly #log: Log;
  readonly #reads: FairQueue;
  /** The rows behind the tombstones that this process has lately written or read. */
  readonly #copies = new LRUCache<string, string>({ maxSize: COPIES_BYTES, sizeCalculation: ({ length }) => length });

  constructor(raw: Store, log: Log, runtime: Runtime) {
    this.raw = raw;
    this.#log = log;
    this.#reads = new FairQueue(runtime, READS_AT_ONCE, READS_AT_ONCE / 2);
  }

  /** A row's shortest text. For a tombstone it adds the whole row to `copies`, for those who wait for the ending. */
  pack(key: string, row: unknown, copies: Commit['copies'], whole?: string): string {
    if (key.startsWith('reply/')) return shortReply(row as Tables['reply']);
    if (key.startsWith('task/')) return shortTask(row as Tables['task']) ?? JSON.stringify(row);
    const tombstone = key.startsWith(HANDOFF) ? tombstoneOf(row as Tables['handoff']) : undefined;
    if (tombstone === undefined) return whole ?? JSON.stringify(row);
    copies?.push([copyKey(key, tombstone), whole ?? JSON.stringify(row)]);
    return tombstone;
  }

  commit(partition: number, commit: Commit): Promise<boolean> {
    for (const [key, text] of commit.copies ?? []) this.#copies.set(key, text);
    return this.raw.commit(partition, commit);
  }

  async read(partition: number, keys: string[], maxBytes = Infinity): Promise<Snapshot> {
    const { position, values: stored } = await this.raw.read(partition, keys, maxBytes);
    const values: Snapshot['values'] = [];
    const missing = new Map<string, string>();
    for (const [place, text] of stored.entries()) {
      const key = keys[place] as string;
      const closed = text !== undefined && key.startsWith(HANDOFF) && isTombstone(text);
      const value = closed ? this.#copies.get(copyKey(key, text)) : text && longForm(text);
      if ((maxBytes -= closed ? rowLengthOf(text) : (value?.length ?? 0)) < 0) break;
      if (closed && value === undefined) missing.set(key, text);
      values.push(value);
    }
    if (missing.size === 0) return { position, values };
    const rows = await this.#fetch(partition, missing);
    return { position, values: values.map((value, place) => value ?? rows.get(keys[place] as string)) };
  }

  scan(partition: number, range: Range): Promise<string[]> {
    return scanWithPages(this.raw, partition, range);
  }

  subscribe(...listener: Parameters<Store['subscribe']>): () => void {
    return this.raw.subscribe(...listener);
  }

  publish(...notice: Parameters<Store['publish']>): Promise<void> {
    return this.raw.publish(...notice);
  }

  close(): Promise<void> {
    return this.raw.close();
  }

  /** The rows behind tombstones, both by key: from the back end's copies, or else from the log. */
  async #fetch(partition: number, tombstones: Map<string, string>): Promise<Map<string, string>> {
    const wanted = [...tombstones];
    const copies = await this.raw.readCopies?.(
      partition,
      wanted.map((pair) => copyKey(...pair)),
    );
    const rows = new Map<string, string>();
    const uncopied = new Map<string, string>();
    for (const [place, [key, tombstone]] of wanted.entries()) {
      const copy = copies?.[place];
      if (copy === undefined) uncopied.set(key.slice(HANDOFF.length), tombstone);
      else rows.set(key, copy);
    }
    if (uncopied.size > 0) {
      const read = (): Promise<Map<string, string>> => readBack(this.#log, partition, uncopied);
      for (const [id, text] of await this.#reads.run(uncopied.size > 1 ? 'many' : 'one', 1, read))
        rows.set(HANDOFF + id, text);
    }
    for (const [key, tombstone] of wanted) this.#copies.set(copyKey(key, tombstone), rows.get(key));
    return rows;
  }
}
