import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Broker } from 'kafkajs';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { Outgoing } from '../ports.ts';
import { leaderOf, type Connection } from './connection.ts';
import { compressBatch, encodeBatch, produceTo, type Appended, type PartitionBatch } from './produce.ts';

/** Even with one more record of the largest size, a request stays well under the 100 MiB that a broker takes in a request. */
const MAX_REQUEST_BYTES = 8 * MAX_BATCH_BYTES;

const afterMicrotasks = (): Promise<void> => new Promise((resolve) => process.nextTick(resolve));

interface Gathering {
  parts: PartitionBatch[];
  bytes: number;
  results: Promise<(Appended | Error)[]>;
}

export interface AppenderParts {
  compresses(topic: string): boolean;
  /** Hears of each acknowledged batch before its callers do. */
  onAppended(topic: string, partition: number, appended: Appended, records: Outgoing[]): void;
}

interface Append {
  records: Outgoing[];
  resolve(offset: number): void;
  reject(error: unknown): void;
}

/**
 * One request in flight for each partition, with what queues behind it sent as the next batch. It never sends a batch
 * twice, so the offset in an acknowledgement is where these very records are. A broker works on one request of
 * a connection at a time, so partitions that get ready meanwhile share the next, and still succeed or fail each alone.
 */
export class Appender {
  readonly #connection: Connection;
  readonly #queues = new Map<string, Append[]>();
  readonly #gathering = new Map<Broker, Gathering>();
  /** The last request to each broker that is not answered yet. */
  readonly #last = new Map<Broker, Gathering>();
  readonly #parts: AppenderParts;
  #turn: Promise<void> | undefined;

  constructor(connection: Connection, parts: AppenderParts) {
    this.#parts = parts;
    this.#connection = connection;
  }

  append(topic: string, partition: number, records: Outgoing[]): Promise<number> {
    return new Promise((resolve, reject) => {
      const key = `${topic}/${partition}`;
      const queue = this.#queues.get(key);
      if (queue) return void queue.push({ records, resolve, reject });
      this.#queues.set(key, [{ records, resolve, reject }]);
      this.#turn ??= nextTurn().then(() => (this.#turn = undefined));
      void this.#turn.then(() => this.#drain(key, topic, partition));
    });
  }

  isAppending(topic: string, partition: number): boolean {
    return this.#queues.has(`${topic}/${partition}`);
  }

  close(): void {
    this.#connection.close();
  }

  async #drain(key: string, topic: string, partition: number): Promise<void> {
    const queue = this.#queues.get(key) as Append[];
    while (queue.length > 0) {
      let bytes = 0;
      const overflow = queue.findIndex(({ records }) => {
        for (const { value } of records) bytes += value.length;
        return bytes > MAX_BATCH_BYTES;
      });
      const batch = queue.splice(0, overflow < 0 ? queue.length : Math.max(overflow, 1));
      try {
        const all = batch.flatMap(({ records }) => records);
        const appended = await this.#produce(topic, partition, all);
        this.#parts.onAppended(topic, partition, appended, all);
        let { offset } = appended;
        for (const { records, resolve } of batch) {
          resolve(offset);
          offset += records.length;
        }
      } catch (error) {
        // The appends queued behind a failed batch fail too, so that an outage cannot make the queue grow.
        for (const { reject } of [...batch, ...queue.splice(0)]) reject(error);
      }
    }
    this.#queues.delete(key);
  }

  async #produce(topic: string, partition: number, records: Outgoing[]): Promise<Appended> {
    const plain = encodeBatch(records, Date.now());
    const batch = this.#parts.compresses(topic) ? await compressBatch(plain) : plain;
    return this.#connection.use([topic], async (cluster) => {
      const request = this.#requestTo(await leaderOf(cluster, topic, partition));
      const index = request.parts.push({ topic, partition, batch }) - 1;
      request.bytes += batch.length;
      const result = (await request.results)[index] as Appended | Error;
      if (result instanceof Error) throw result;
      return result;
    });
  }

  #requestTo(broker: Broker): Gathering {
    const open = this.#gathering.get(broker);
    if (open && open.bytes <= MAX_REQUEST_BYTES) return open;
    const before = this.#last.get(broker)?.results.catch(() => {});
    const send = async (): Promise<(Appended | Error)[]> => {
      await before;
      // What the last answer leads to is appended in the next turn, and joins before this goes on.
      if (before) await afterMicrotasks().then(nextTurn);
      await afterMicrotasks();
      if (this.#gathering.get(broker) === request) this.#gathering.delete(broker);
      try {
        return await produceTo(broker, request.parts);
      } finally {
        if (this.#last.get(broker) === request) this.#last.delete(broker);
      }
    };
    const request: Gathering = { parts: [], bytes: 0, results: send() };
    this.#gathering.set(broker, request);
    this.#last.set(broker, request);
    return request;
  }
}
