import { randomBytes } from 'node:crypto';
import { Redis } from 'ioredis';
import kafkajs from 'kafkajs';
import { expect, inject, onTestFinished, test } from 'vitest';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { permanentTopic } from '../../bus/log/topics.ts';
import { RedisStore } from '../../bus/redis/store.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { makeTopics } from '../servers/topics.ts';
import { logContract, storeContract } from '../suites/ports.ts';

const env = inject('stackEnv');
const prefix = `t${randomBytes(4).toString('hex')}.`;

const brokers = env.PASSDOWN_KAFKA_BROKERS.split(',');
const newLog = () => new KafkaLog({ brokers, prefix }, realRuntime());

test('a closed log leaves no socket that keeps the process alive, also after first reads that came together', async () => {
  const sockets = () => process.getActiveResourcesInfo().filter((kind) => kind === 'TCPSocketWrap').length;
  const [before, log] = [sockets(), newLog()];
  await makeTopics(log, [permanentTopic('sockets', 1)]);
  await Promise.all([1, 2, 3].map(() => log.read('sockets', 0, 0, 1000)));
  await log.close();
  await expect.poll(sockets).toBe(before);
});

async function twoLogs(topic) {
  const settings = { brokers, prefix: `${prefix}${randomBytes(4).toString('hex')}.` };
  const logs = [1, 2].map(() => new KafkaLog(settings, realRuntime()));
  onTestFinished(() => Promise.all(logs.map((log) => log.close())));
  await makeTopics(logs[0], [permanentTopic(topic, 1)]);
  return [...logs, settings.prefix + topic];
}

test('a cursor gets its own process’s records and another’s once each, as the broker holds them', async () => {
  const [own, other] = await twoLogs('commands');
  const cursor = own.follow('commands', 0, 0);
  const writers = [...'oooxooxxoooooxox'].map((who) => (who === 'o' ? own : other));
  const write = (log, n) => log.append('commands', 0, [{ value: `é${n} `.repeat(n * 20) }, { value: Buffer.of(n) }]);
  for (const [n, log] of writers.entries()) await write(log, n);
  await Promise.all(writers.map(write));
  const followed = [];
  while (followed.length < 4 * writers.length) followed.push(...(await cursor.next()));
  expect(followed).toEqual(await other.read('commands', 0, 0, 1e6));
});

test('plain kafkajs reads the compressed batches of events, and a read unpacks about what it asks for', async () => {
  const [log, , topic] = await twoLogs('events');
  const values = ['tiny', ...['a', 'b', 'c', 'd'].map((letter) => letter.repeat(300_000)), 'é'.repeat(2000)];
  for (const value of values) await log.append('events', 0, [{ value }]);
  expect(await log.read('events', 0, 1, 500_000)).toHaveLength(2);
  const consumer = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).consumer({
    groupId: topic,
    maxWaitTimeInMs: 50,
  });
  onTestFinished(() => consumer.disconnect());
  await consumer.subscribe({ topic, fromBeginning: true });
  const read = [];
  await consumer.run({ eachMessage: async ({ message }) => void read.push(String(message.value)) });
  await expect.poll(() => read.length).toBe(values.length);
  expect(read).toEqual(values);
});

logContract(newLog);
storeContract(() => RedisStore.open({ url: env.PASSDOWN_REDIS_URL, prefix }, realRuntime()));

test('Redis shares a commit’s copies, and drops them after a moment', async () => {
  const store = await RedisStore.open({ url: env.PASSDOWN_REDIS_URL, prefix }, realRuntime());
  const redis = new Redis(env.PASSDOWN_REDIS_URL);
  onTestFinished(() => (redis.disconnect(), store.close()));
  const commit = { from: 0, position: 1, rows: [], addEntries: [], removeEntries: [] };
  // One connection sends these together, so no time passes between them.
  const calls = ['won', 'lost'].map((key) => store.commit(8, { ...commit, copies: [[key, 'é']] }));
  expect(await Promise.all([...calls, store.readCopies(8, ['won', 'lost'])])).toEqual([true, false, ['é', undefined]]);
  expect(await redis.pttl(`{${prefix}8}:won`)).not.toBe(-1);
});
