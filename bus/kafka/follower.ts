import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import { groupBy } from '../log/batches.ts';
import type { Cursor, LogRecord, Outgoing } from '../ports.ts';
import { causeOf, jittered, sleep, type Runtime } from '../runtime.ts';
import { errorTypeOf } from './client.ts';
import { leaderIdOf, leaderOf, type Connection } from './connection.ts';
import { boundOf, fetchFrom, type Wanted } from './fetch.ts';
import { leaderIdsOf } from './kafkajs-internals.ts';
import type { Appended } from './produce.ts';

/** A fetch returns as soon as there is a record. This is only how long a new cursor may wait to join one. */
const IDLE_WAIT_MS = 400;
const BUSY_WAIT_MS = 10;
const LOOK_FOR_DELETED_MS = 2000;
/** While only this process writes, a fetch brings nothing new. Another writer's first record waits this long at most. */
const ALONE_REST_MS = 25;
const ALONE_AFTER_MS = 5000;

export interface FetchSettings {
  /** After a fetch that found only a little, it rests this long, so that the next one finds more. */
  restMs: number;
  /** A topic that is deleted and made anew is read from its start. Never for one whose offsets mean something. */
  replaceable: boolean;
  /** The bytes to ask for, of a partition. */
  limits: Pick<Wanted, 'maxBytes' | 'maxUnpackedBytes'>;
  /** Whether this process waits for the acknowledgement of an append. Given for topics that it hands on. */
  isAppending?(topic: string, partition: number): boolean;
}

interface Subscription extends Wanted {
  key: string;
  buffer: LogRecord[];
  bufferedBytes: number;
  /** The offset after the last record that this process appended, or where the cursor began. */
  ownEnd: number;
  wake?: () => void;
}

/** Adds those of the records that the subscription does not have yet. */
function deliver(subscription: Subscription, records: LogRecord[], next: number): void {
  for (const record of records) {
    if (record.offset < subscription.from) continue;
    subscription.buffer.push(record);
    subscription.bufferedBytes += record.value.length + 100;
  }
  subscription.from = Math.max(subscription.from, next);
  if (subscription.buffer.length > 0) subscription.wake?.();
}

/** Serves many cursors, at most one for each partition, with one fetch at a time for each broker. */
export class Follower {
  readonly #runtime: Runtime;
  readonly #fetchSettings: FetchSettings;
  readonly #connection: Connection;
  readonly #subscriptions = new Map<string, Subscription>();
  /** The brokers that have a fetch in flight. */
  readonly #busy = new Set<number>();
  /** Deleted topics are left out of fetches, because one unknown topic fails a whole request. */
  #deleted = new Set<string>();
  #watchingDeleted = false;
  readonly #stop = new AbortController();
  /** Cuts short a rest that was taken for being the only writer. */
  #hurry = new AbortController();
  #othersWroteAt = -Infinity;
  #planning = false;
  #planAgain = false;
  #failures = 0;

  constructor(connection: Connection, runtime: Runtime, fetchSettings: FetchSettings) {
    this.#fetchSettings = fetchSettings;
    this.#runtime = runtime;
    this.#connection = connection;
  }

  has(topic: string, partition: number): boolean {
    return this.#subscriptions.has(`${topic}/${partition}`);
  }

  follow(topic: string, partition: number, from: number): Cursor {
    const key = `${topic}/${partition}`;
    const subscription: Subscription = {
      key,
      topic,
      partition,
      from,
      ...this.#fetchSettings.limits,
      ownEnd: from,
      buffer: [],
      bufferedBytes: 0,
    };
    const open = (): boolean => this.#subscriptions.get(key) === subscription;
    this.#subscriptions.set(key, subscription);
    this.#plan();
    return {
      next: async () => {
        while (open() && subscription.buffer.length === 0)
          await new Promise<void>((resolve) => (subscription.wake = resolve));
        if (subscription.bufferedBytes >= MAX_BATCH_BYTES) this.#plan();
        subscription.bufferedBytes = 0;
        return open() ? subscription.buffer.splice(0) : [];
      },
      close: () => {
        if (open()) this.#subscriptions.delete(key);
        subscription.wake?.();
      },
    };
  }

  /** Gives a cursor what this process has appended, exactly as a fetch would, if those are its next records. */
  handOn(topic: string, partition: number, { offset, timeMs }: Appended, records: Outgoing[]): void {
    const subscription = this.#subscriptions.get(`${topic}/${partition}`);
    if (!subscription) return;
    const next = offset + records.length;
    if (offset > subscription.ownEnd) this.#othersWroteAt = this.#runtime.monotonic();
    subscription.ownEnd = next;
    if (next <= subscription.from) return;
    if (offset > subscription.from || timeMs === undefined || subscription.bufferedBytes >= MAX_BATCH_BYTES) {
      this.#hurry.abort();
      return;
    }
    const bytesOf = (value: Buffer | string): Buffer => (typeof value === 'string' ? Buffer.from(value) : value);
    const own = records.map(({ value }, index) => ({ offset: offset + index, timeMs, value: bytesOf(value) }));
    deliver(subscription, own, next);
  }

  close(): void {
    this.#stop.abort();
    this.#hurry.abort();
    this.#subscriptions.forEach(({ wake }) => wake?.());
    this.#subscriptions.clear();
    this.#connection.close();
  }

  /** Starts a fetch at each broker that has none and leads a partition with room in its buffer. */
  #plan(): void {
    this.#planAgain = this.#planning;
    if (this.#planning || this.#subscriptions.size === 0) return;
    this.#planning = true;
    const topics = new Set(this.#topics().filter((topic) => !this.#deleted.has(topic)));
    const planned = this.#connection.use([...topics], async (cluster) => {
      const known = [...this.#subscriptions.values()].filter(({ topic }) => topics.has(topic));
      const leaders = leaderIdsOf(cluster);
      const leaderOfOne = ({ key, topic, partition }: Subscription): number => {
        const leader = leaders.get(key) ?? -1;
        return leader < 0 ? leaderIdOf(cluster, topic, partition) : leader;
      };
      for (const [leader, group] of groupBy(known, leaderOfOne)) {
        const hungry = group.filter(({ bufferedBytes }) => bufferedBytes < MAX_BATCH_BYTES);
        if (this.#busy.has(leader) || hungry.length === 0) continue;
        this.#busy.add(leader);
        void this.#fetch(leader, hungry, hungry.length < group.length ? BUSY_WAIT_MS : IDLE_WAIT_MS);
      }
    });
    void planned
      .catch((error: unknown) => ((this.#planAgain = true), this.#backOff(error)))
      .then(() => {
        this.#planning = false;
        if (this.#planAgain) this.#plan();
      });
  }

  async #fetch(leader: number, group: Subscription[], waitMs: number): Promise<void> {
    const wanted = group.map((subscription) => ({ ...subscription }));
    try {
      const results = await this.#connection.use([...new Set(group.map(({ topic }) => topic))], async (cluster) =>
        fetchFrom(await cluster.findBroker({ nodeId: String(leader) }), wanted, waitMs),
      );
      this.#failures = 0;
      results.forEach(({ records, next }, index) => {
        const subscription = group[index] as Subscription;
        const { topic, partition, from, ownEnd } = subscription;
        // The topic was made anew meanwhile.
        if (from < (wanted[index] as Wanted).from) return;
        if (next > Math.max(from, ownEnd) && !this.#fetchSettings.isAppending?.(topic, partition))
          this.#othersWroteAt = this.#runtime.monotonic();
        deliver(subscription, records, next);
      });
      await this.#rest(
        group,
        results.reduce((sum, result) => sum + result.bytes, 0),
      );
    } catch (error) {
      if (errorTypeOf(error) === 'OFFSET_OUT_OF_RANGE') await this.#bringInRange(group).catch(() => {});
      await this.#backOff(error);
    }
    this.#busy.delete(leader);
    this.#plan();
  }

  async #rest(group: Subscription[], fetchedBytes: number): Promise<void> {
    const { restMs, isAppending, limits } = this.#fetchSettings;
    const alone = isAppending && this.#runtime.monotonic() > this.#othersWroteAt + ALONE_AFTER_MS;
    if (alone && fetchedBytes > 0 && group.every(({ from, ownEnd }) => from >= ownEnd)) {
      if (this.#hurry.signal.aborted) this.#hurry = new AbortController();
      if (!this.#stop.signal.aborted) await sleep(this.#runtime, Math.max(restMs, ALONE_REST_MS), this.#hurry.signal);
    } else if (restMs > 0 && fetchedBytes < limits.maxBytes / 2) {
      await sleep(this.#runtime, restMs, this.#stop.signal);
    }
  }

  #topics(): string[] {
    return [...this.#subscriptions.values()].map(({ topic }) => topic);
  }

  async #bringInRange(group: Subscription[]): Promise<void> {
    for (const subscription of group) {
      const { topic, partition, from } = subscription;
      const bound = (which: 'start' | 'end'): Promise<number> =>
        this.#connection.use([topic], async (cluster) =>
          boundOf(await leaderOf(cluster, topic, partition), topic, partition, which),
        );
      const start = await bound('start');
      const replaced = this.#fetchSettings.replaceable && from > start && from > (await bound('end'));
      if (start <= from && !replaced) continue;
      const cause = replaced
        ? 'a topic was made anew; reading it from its start'
        : 'records aged out before they were read';
      if (from > 0) this.#runtime.logger.warn({ topic, partition, from, start }, cause);
      subscription.from = start;
    }
  }

  /** Runs until every topic is there again. */
  async #watchDeleted(): Promise<void> {
    this.#watchingDeleted = true;
    do {
      const all = await this.#connection.use([], (cluster) => cluster.metadata()).catch(() => undefined);
      if (all) this.#setAside(new Set(all.topicMetadata.map(({ topic }) => topic)));
      await sleep(this.#runtime, LOOK_FOR_DELETED_MS, this.#stop.signal);
    } while (this.#deleted.size > 0 && !this.#stop.signal.aborted);
    this.#watchingDeleted = false;
  }

  #setAside(existing: Set<string>): void {
    const deleted = new Set(this.#topics().filter((topic) => !existing.has(topic)));
    for (const topic of deleted)
      if (!this.#deleted.has(topic)) this.#runtime.logger.warn({ topic }, 'a topic is gone; waiting for it');
    for (const subscription of this.#subscriptions.values()) if (deleted.has(subscription.topic)) subscription.from = 0;
    this.#deleted = deleted;
    this.#plan();
  }

  #backOff(error: unknown): Promise<void> {
    const unknown = errorTypeOf(error) === 'UNKNOWN_TOPIC_OR_PARTITION';
    if (unknown && this.#fetchSettings.replaceable && !this.#watchingDeleted) void this.#watchDeleted();
    if (this.#failures++ % 30 === 5 && !this.#stop.signal.aborted)
      this.#runtime.logger.warn(causeOf(error), 'cannot fetch from Kafka');
    return sleep(this.#runtime, jittered(this.#runtime, Math.min(this.#failures * 50, 1000)), this.#stop.signal);
  }
}
