import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { startKafka } from '../servers/kafka.ts';
import { startRedis } from '../servers/redis.ts';
import { allOrNone } from '../servers/server-process.ts';
import { CRASH_POLICY } from '../suites/crashes.ts';
import { aRequest } from '../support/requests.ts';
import { Site } from '../support/site.ts';

test('a cluster comes back from a copy of the broker’s disk and the keys', async () => {
  const [kafka, redis] = await allOrNone([startKafka(), startRedis()]);
  onTestFinished(() => Promise.all([kafka.stop(), redis.stop()]));
  const cluster = { PASSDOWN_KAFKA_BROKERS: kafka.brokers.join(), PASSDOWN_REDIS_URL: redis.url };
  const site = await Site.start({ policy: CRASH_POLICY, cluster, names: ['all'] });
  onTestFinished(() => site.stop());
  const [[broker], [disk], backup] = [kafka.nodes, kafka.dataFolders, join(site.folder, 'backup')];

  const kept = await site.request('a', aRequest());
  broker.pause();
  cpSync(disk, backup, { recursive: true });
  broker.resume();
  const later = await site.request('a', aRequest());

  await Promise.all([site.kill(), broker.kill()]);
  rmSync(disk, { recursive: true });
  cpSync(backup, disk, { recursive: true });
  await broker.start();
  rmSync(join(site.data, 'ledger'), { recursive: true });
  await expect(site.start('all')).rejects.toThrow(/store is ahead of the log/);
  await site.kill();
  const client = new Redis(redis.url);
  await client.flushall().finally(() => client.disconnect());
  await site.start('all');

  expect((await site.read(later.request_id)).code).toBe('not_found');
  expect((await site.act('human:ann', 'answer', kept.request_id, { choice: 'clear' })).status).toBe(200);
  const completed = (await site.verifiedEvents()).filter(({ type }) => type === 'handoff.completed');
  expect(completed).toMatchObject([{ request_id: kept.request_id }]);
}, 400_000);
