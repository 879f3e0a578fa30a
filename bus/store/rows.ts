import { LRUCache } from 'lru-cache';
import { readIndexEntry, type IndexEntry } from '../../core/engine/indexes.ts';
import { keyOf, type HandoffState, type Table, type Tables } from '../../core/engine/state.ts';
import { requireKnownVersion } from '../../core/engine/versions.ts';
import { partitionOfRequest, isRequestId } from '../../core/handoffs/ids.ts';
import type { Installation, PolicyVersion } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { MAX_HANDOFF_BYTES } from '../../schemas/limits.ts';
import { SMALL_WORK_BYTES, type Budget } from '../memory/budgets.ts';
import type { Store } from '../ports.ts';
import { briefCauseOf } from '../runtime.ts';
import { HEAD_KEY, type Head } from './head.ts';
import { JustCommitted } from './just-committed.ts';
import type { LogClock } from './log-clock.ts';
import { outlineOf, WHOLE_ROW_BYTES, type HandoffOutline } from './outline.ts';

export interface IndexQuery {
  limit: number;
  reverse?: boolean;
  /** Go on from this `time/id`, in the direction of the scan. */
  from?: string;
  /** Only index entries at or before this time. */
  upTo?: string;
}

const MAX_SHARED_READ = 200;
const TICK_ROW_BYTES = SMALL_WORK_BYTES / 2;

type Texts = (string | undefined)[];

function storeAway(error: unknown): never {
  throw new PassdownError('unavailable', `The store cannot be reached (${briefCauseOf(error)}); try again`);
}

/** Reads of the router's state, for everyone but the router. They are refused while the store is behind. */
export class Rows {
  readonly justCommitted = new JustCommitted();
  readonly #store: Store;
  readonly #installation: Installation;
  readonly #clock: LogClock;
  readonly #read = new Set<number>();
  /** By version. Partitions differ for a moment after a change. */
  readonly #policies = new LRUCache<number, Promise<PolicyVersion | undefined>>({ max: 2 });
  readonly #highest = new Map<number, number>();
  readonly #gathering = new Map<number, { ids: string[]; texts: Promise<Texts> }>();
  readonly #budget: Budget;

  constructor(store: Store, installation: Installation, clock: LogClock, budget: Budget) {
    this.#budget = budget;
    this.#clock = clock;
    this.#store = store;
    this.#installation = installation;
  }

  /** Refuses reads of a partition until the store has reached this position. */
  refuseBefore(partition: number, position: number): void {
    this.#highest.set(partition, Math.max(position, this.#highest.get(partition) ?? 0));
  }

  /** How far in `events` the store has come. No later read shows an earlier state. */
  async position(partition: number): Promise<number> {
    await this.#readWithHead(partition, 'handoff', []);
    return this.#highest.get(partition) ?? 0;
  }

  /** The offset of the first command whose decision the store does not hold. */
  async nextCommand(partition: number): Promise<number> {
    return (await this.#readWithHead(partition, 'handoff', [])).head.tip.next_command;
  }

  async many<T extends Table>(partition: number, table: T, ids: string[]): Promise<(Tables[T] | undefined)[]> {
    return (await this.#texts(partition, table, ids)).map((text) =>
      text ? (JSON.parse(text) as Tables[T]) : undefined,
    );
  }

  /** It stops before the first row that would pass `maxBytes`. */
  async #texts(partition: number, table: Table, ids: string[], maxBytes?: number): Promise<Texts> {
    return (await this.#readWithHead(partition, table, ids, maxBytes)).texts;
  }

  async #readWithHead(
    partition: number,
    table: Table,
    ids: string[],
    maxBytes?: number,
  ): Promise<{ head: Head; texts: Texts }> {
    // A store restored from a snapshot calls itself ready. Only its position shows that it has gone back.
    const seen = this.#highest.get(partition) ?? 0;
    const keys = [HEAD_KEY, ...ids.map((id) => keyOf(table, id))];
    const { position, values } = await this.#store.read(partition, keys, maxBytes).catch(storeAway);
    const head = values[0] === undefined ? undefined : (JSON.parse(values[0]) as Head);
    requireKnownVersion('The store', head?.v);
    if (!head?.ready || head.installation !== this.#installation.id || position < seen) {
      throw new PassdownError('unavailable', 'The router is rebuilding the store from the log; try again');
    }
    this.refuseBefore(partition, position);
    this.noteTime(partition, head);
    return { head, texts: values.slice(1) };
  }

  /** As fresh as `one`, but the row is read and parsed only once for each version. */
  async policy(partition: number): Promise<PolicyVersion | undefined> {
    const { policy_version: version } = (await this.#readWithHead(partition, 'policy', [])).head;
    if (version === undefined) return this.one(partition, 'policy', '');
    let kept = this.#policies.get(version);
    if (!kept) this.#policies.set(version, (kept = this.one(partition, 'policy', '').catch(() => undefined)));
    const found = await kept;
    if (found?.version === version) return found;
    // That read failed, or its partition had moved on.
    this.#policies.delete(version);
    return this.one(partition, 'policy', '');
  }

  /** Lets the clock learn from a partition's head. */
  noteTime(partition: number, head: Head): void {
    if (this.#read.has(partition)) this.#clock.observe(head.tip.time);
    else this.#clock.resume(head);
    this.#read.add(partition);
  }

  async one<T extends Table>(partition: number, table: T, id: string): Promise<Tables[T] | undefined> {
    return (await this.many(partition, table, [id]))[0];
  }

  /** A whole row, whatever its size. Whoever may hold many at once takes outlines. */
  async handoff(requestId: string): Promise<HandoffState | undefined> {
    if (!isRequestId(requestId)) return undefined;
    return this.one(partitionOfRequest(requestId, this.#installation.partitions), 'handoff', requestId);
  }

  /** The row behind an outline. It may be newer than the outline. */
  async whole(outline: HandoffOutline): Promise<HandoffState> {
    if (outline.whole_bytes === undefined) return outline;
    // No row is ever deleted, and a store that has gone back refuses the read.
    return (await this.handoff(outline.request_id)) as HandoffState;
  }

  /** Calls that are made together, as by those whom one notice woke, share one read of the store. */
  async outline(requestId: string): Promise<HandoffOutline | undefined> {
    if (!isRequestId(requestId)) return undefined;
    const partition = partitionOfRequest(requestId, this.#installation.partitions);
    let shared = this.#gathering.get(partition);
    if (!shared || shared.ids.length === MAX_SHARED_READ) {
      const ids: string[] = [];
      const texts = Promise.resolve().then(() => {
        this.#gathering.delete(partition);
        return this.#texts(partition, 'handoff', ids, (ids.length + 1) * WHOLE_ROW_BYTES);
      });
      this.#gathering.set(partition, (shared = { ids, texts }));
    }
    const index = shared.ids.push(requestId) - 1;
    const texts = await shared.texts;
    if (index >= texts.length) return this.#outlineAlone(partition, requestId);
    const text = texts[index];
    return text === undefined ? undefined : (this.justCommitted.rowOf(requestId, text) ?? outlineOf(text));
  }

  outlines(requestIds: string[]): Promise<(HandoffOutline | undefined)[]> {
    return Promise.all(requestIds.map((id) => this.outline(id)));
  }

  /** For a row that is large, or came after a large one. It waits for no more memory than it turns out to need. */
  async #outlineAlone(partition: number, id: string): Promise<HandoffOutline | undefined> {
    const read = async (maxBytes?: number): Promise<(HandoffOutline | undefined)[]> =>
      (await this.#texts(partition, 'handoff', [id], maxBytes)).map((text) => (text ? outlineOf(text) : undefined));
    for (const maxBytes of [2 * WHOLE_ROW_BYTES, SMALL_WORK_BYTES / 8]) {
      const found = await this.#budget.run(id, maxBytes, () => read(maxBytes));
      if (found.length > 0) return found[0];
    }
    return (await this.#budget.run(String(partition), MAX_HANDOFF_BYTES, read))[0];
  }

  /** The first of these handoffs that one tick may name, and at least one. Its decision holds all their rows at once. */
  async forOneTick(partition: number, ids: string[]): Promise<string[]> {
    if (ids.length <= 1) return ids;
    const count = async (): Promise<number> => (await this.#texts(partition, 'handoff', ids, TICK_ROW_BYTES)).length;
    const bytes = Math.min(ids.length * WHOLE_ROW_BYTES, TICK_ROW_BYTES);
    return ids.slice(0, (await this.#budget.run(String(partition), bytes, count)) || 1);
  }

  async indexEntries(
    partition: number,
    index: string,
    { limit, reverse, from, upTo = '' }: IndexQuery,
  ): Promise<IndexEntry[]> {
    const after = `${index}/${from !== undefined && !reverse ? from : ''}`;
    const before = `${index}/${from !== undefined && reverse ? from : `${upTo}~`}`;
    return (await this.#store.scan(partition, { after, before, limit, reverse }).catch(storeAway)).map(readIndexEntry);
  }

  /** The first entries of several indexes over all partitions, merged by time, each id once. */
  async merged(indexes: string[], query: IndexQuery): Promise<IndexEntry[]> {
    const scans = Array.from({ length: this.#installation.partitions }, (_, partition) =>
      indexes.map((index) => this.indexEntries(partition, index, query)),
    );
    const unique = new Map(
      (await Promise.all(scans.flat())).flat().map((indexEntry) => [`${indexEntry.time}/${indexEntry.id}`, indexEntry]),
    );
    const order = [...unique.keys()].sort();
    return (query.reverse ? order.reverse() : order).slice(0, query.limit).map((key) => unique.get(key) as IndexEntry);
  }
}
