// The floor: a trip's records, relayed by kafkajs's own producer and consumer with nothing decided, stored or audited.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kafka } from 'kafkajs';
import { createKafka, RETRY } from '../../bus/kafka/client.ts';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { permanentTopic } from '../../bus/log/topics.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { makeTopics } from '../../test/servers/topics.ts';
import { ANSWER } from '../work.ts';
import type { Sides } from './side.ts';

/** Each leg crosses three topics, as Passdown's does: the agent's requests, `commands`, and the other agent's topic. */
const TOPICS = ['asked', 'answered', 'commands', 'events', 'offers', 'results'];
const JOIN_PATIENCE_MS = 60_000;

interface Message {
  key: Buffer | string | null;
  value: Buffer | string | null;
}

/** With Nagle's algorithm off and kafkajs's idle timer mended, as in Passdown. */
function floorKafka(brokers = (process.env.BENCH_KAFKA_BROKERS as string).split(',')): Kafka {
  return createKafka({ brokers }, false);
}

/** One partition each, which gives the largest batches. */
export async function createFloorTopics(brokers: string[]): Promise<void> {
  const log = new KafkaLog({ brokers, prefix: 'floor.' }, realRuntime());
  await makeTopics(
    log,
    TOPICS.map((name) => permanentTopic(name, 1)),
  ).finally(() => log.close());
}

/** What is sent in one turn of the event loop goes out as one request. */
async function sender(kafka: Kafka): Promise<(topic: string, messages: Message[]) => Promise<void>> {
  process.env.KAFKAJS_NO_PARTITIONER_WARNING = '1';
  const producer = kafka.producer({ allowAutoTopicCreation: false });
  await producer.connect();
  const gathering = new Map<string, { messages: Message[]; sent: Promise<unknown> }>();
  return async (topic, more) => {
    let batch = gathering.get(topic);
    if (!batch) {
      const messages: Message[] = [];
      const sent = new Promise(setImmediate).then(() => {
        gathering.delete(topic);
        return producer.send({ topic: `floor.${topic}`, acks: -1, messages });
      });
      gathering.set(topic, (batch = { messages, sent }));
    }
    batch.messages.push(...more);
    await batch.sent;
  };
}

/**
 * Resolves once the consumer is in its group. A new broker has no group coordinator at first, and then kafkajs gives up
 * without `run` rejecting, so a consumer that has not joined is made anew.
 */
async function read(kafka: Kafka, topics: string[], take: (messages: Message[]) => unknown): Promise<void> {
  const giveUp = Date.now() + JOIN_PATIENCE_MS;
  for (; ; await sleep(100)) {
    let joined = false;
    let failure: unknown;
    const retry = { ...RETRY, retries: 8, restartOnFailure: async () => joined };
    const consumer = kafka.consumer({ groupId: `floor.${topics.join('.')}`, maxWaitTimeInMs: 400, retry });
    consumer.on(consumer.events.GROUP_JOIN, () => (joined = true));
    consumer.on(consumer.events.CRASH, ({ payload }) => {
      failure = payload.error;
      if (joined) console.error('A consumer of the floor crashed:', failure);
    });
    try {
      await consumer.connect();
      await consumer.subscribe({ topics: topics.map((topic) => `floor.${topic}`), fromBeginning: true });
      await consumer.run({
        autoCommitInterval: 500,
        eachBatch: async ({ batch }) => void (await take(batch.messages.map(({ key, value }) => ({ key, value })))),
      });
    } catch (error) {
      failure = error;
    }
    if (joined) return;
    await consumer.disconnect();
    if (Date.now() > giveUp) throw new Error('A consumer of the floor cannot join its group', { cause: failure });
  }
}

const isAnswer = ({ value }: Message): boolean => String(value?.slice(0, 10)) === '{"choice":';

export async function relay(): Promise<void> {
  const kafka = floorKafka();
  const send = await sender(kafka);
  await read(kafka, ['asked', 'answered'], (messages) => send('commands', messages));
  await read(kafka, ['commands'], async (messages) => {
    await send('events', messages);
    const [results, offers] = [messages.filter(isAnswer), messages.filter((message) => !isAnswer(message))];
    await Promise.all([offers.length > 0 && send('offers', offers), results.length > 0 && send('results', results)]);
  });
}

export const sides: Sides = {
  async submitter() {
    const kafka = floorKafka();
    const send = await sender(kafka);
    const waiting = new Map<string, (choice: string) => void>();
    await read(kafka, ['results'], (messages) => {
      for (const { key, value } of messages) {
        waiting.get(String(key))?.((JSON.parse(String(value)) as typeof ANSWER).choice);
        waiting.delete(String(key));
      }
    });
    return {
      trip: (request) =>
        new Promise((resolve, reject) => {
          waiting.set(request.task_id, resolve);
          send('asked', [{ key: request.task_id, value: JSON.stringify(request) }]).catch(reject);
        }),
    };
  },
  async worker() {
    const kafka = floorKafka();
    const send = await sender(kafka);
    const answer = ({ value }: Message): Message => ({
      key: (JSON.parse(String(value)) as { task_id: string }).task_id,
      value: JSON.stringify(ANSWER),
    });
    await read(kafka, ['offers'], (messages) => send('answered', messages.map(answer)));
  },
};
