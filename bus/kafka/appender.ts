import type { Kafka } from 'kafkajs';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { Outgoing } from '../ports.ts';
import { Connection, leaderOf } from './connection.ts';

const ALL_REPLICAS = -1;
const ACK_TIMEOUT_MS = 5000;

interface Append {
  records: Outgoing[];
  resolve(offset: number): void;
  reject(error: unknown): void;
}

/**
 * One request in flight for each partition, with what queues behind it sent as the next batch. It never sends a batch
 * twice, so the offset in an acknowledgement is where these very records are.
 */
export class Appender {
  readonly #connection: Connection;
  readonly #queues = new Map<string, Append[]>();

  constructor(kafka: Kafka) {
    this.#connection = new Connection(kafka);
  }

  append(topic: string, partition: number, records: Outgoing[]): Promise<number> {
    return new Promise((resolve, reject) => {
      const key = `${topic}/${partition}`;
      const queue = this.#queues.get(key);
      if (queue) return void queue.push({ records, resolve, reject });
      this.#queues.set(key, [{ records, resolve, reject }]);
      setImmediate(() => void this.#drain(key, topic, partition));
    });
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
        let offset = await this.#produce(
          topic,
          partition,
          batch.flatMap(({ records }) => records),
        );
        for (const { records, resolve } of batch) {
          resolve(offset);
          offset += records.length;
        }
      } catch (error) {
        // Those behind fail too, so that an outage cannot make the queue grow.
        for (const { reject } of [...batch, ...queue.splice(0)]) reject(error);
      }
    }
    this.#queues.delete(key);
  }

  #produce(topic: string, partition: number, messages: Outgoing[]): Promise<number> {
    return this.#connection.use([topic], async (cluster) => {
      const broker = await leaderOf(cluster, topic, partition);
      const topicData = [{ topic, partitions: [{ partition, messages }] }];
      const response = (await broker.produce({ topicData, acks: ALL_REPLICAS, timeout: ACK_TIMEOUT_MS })) as {
        topics: [{ partitions: [{ baseOffset: string }] }];
      };
      return Number(response.topics[0].partitions[0].baseOffset);
    });
  }
}
