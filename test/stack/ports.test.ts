import { randomBytes } from 'node:crypto';
import { Redis } from 'ioredis';
import { expect, inject, test, onTestFinished } from 'vitest';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { permanentTopic } from '../../bus/log/topics.ts';
import { RedisStore } from '../../bus/redis/store.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { makeTopics } from '../servers/topics.ts';
import { logContract, storeContract } from '../suites/ports.ts';

const env = inject('stackEnv');
const prefix = `t${randomBytes(4).toString('hex')}.`;

const newLog = () => new KafkaLog({ brokers: env.PASSDOWN_KAFKA_BROKERS.split(','), prefix }, realRuntime());

test('a closed log leaves no socket that keeps the process alive, also after first reads that came together', async () => {
  const sockets = () => process.getActiveResourcesInfo().filter((kind) => kind === 'TCPSocketWrap').length;
  const [before, log] = [sockets(), newLog()];
  await makeTopics(log, [permanentTopic('sockets', 1)]);
  await Promise.all([1, 2, 3].map(() => log.read('sockets', 0, 0, 1000)));
  await log.close();
  await expect.poll(sockets).toBe(before);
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
