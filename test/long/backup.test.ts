import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, inject, onTestFinished, test } from 'vitest';
import { startKafka } from '../servers/kafka.ts';
import { postgresPrograms, runSql } from '../servers/postgres.ts';
import { startRedis } from '../servers/redis.ts';
import { allOrNone } from '../servers/server-process.ts';
import { CRASH_POLICY } from '../suites/crashes.ts';
import { aRequest } from '../support/requests.ts';
import { run, Site } from '../support/site.ts';

test('a cluster comes back from a copy of the broker’s disk, a dump of the vault and the keys', async () => {
  const [kafka, redis] = await allOrNone([startKafka(), startRedis()]);
  onTestFinished(() => Promise.all([kafka.stop(), redis.stop()]));
  const { PASSDOWN_VAULT_URL: url, PASSDOWN_VAULT_KEY } = inject('stackEnv');
  const cluster = {
    PASSDOWN_VAULT_URL: url,
    PASSDOWN_VAULT_KEY,
    PASSDOWN_KAFKA_BROKERS: kafka.brokers.join(),
    PASSDOWN_REDIS_URL: redis.url,
  };
  const site = await Site.start({ policy: `${CRASH_POLICY}vault: {}`, cluster, names: ['all'] });
  onTestFinished(() => site.stop());
  const [[broker], [disk], backup] = [kafka.nodes, kafka.dataFolders, join(site.folder, 'backup')];

  const [agent, request, bytes] = [await site.agent('a', 'http'), aRequest(), Buffer.from('A statement')];
  const { attachment_id } = await agent.upload({ task_id: request.task_id, name: 'statement.txt', bytes });
  const kept = await site.request('a', { ...request, context: { ...request.context, attachments: [attachment_id] } });
  // What has been logged is marked, the file's chunk too, so that no sweep takes it.
  const unmarked = `SELECT kind FROM ${site.prefix}items WHERE unlogged_ms IS NOT NULL`;
  await expect.poll(() => runSql(url, unmarked)).toEqual([]);
  broker.pause();
  cpSync(disk, backup, { recursive: true });
  broker.resume();
  const [bin, schema, dump] = [await postgresPrograms(), site.prefix.slice(0, -1), join(site.folder, 'vault.sql')];
  expect(await run(join(bin, 'pg_dump'), ['--schema', schema, '--file', dump, url])).toMatchObject({ code: 0 });
  const later = await site.request('a', aRequest());

  await Promise.all([site.kill(), broker.kill()]);
  rmSync(disk, { recursive: true });
  cpSync(backup, disk, { recursive: true });
  await broker.start();
  rmSync(join(site.data, 'ledger'), { recursive: true });
  await runSql(url, `DROP SCHEMA ${schema} CASCADE`);
  await expect(site.start('all')).rejects.toThrow(/vault is missing/);
  expect(await run(join(bin, 'psql'), ['--file', dump, url])).toMatchObject({ code: 0, stderr: '' });
  await expect(site.start('all')).rejects.toThrow(/store is ahead of the log/);
  await site.kill();
  const client = new Redis(redis.url);
  await client.flushall().finally(() => client.disconnect());
  await site.start('all');

  expect((await site.read(later.request_id)).code).toBe('not_found');
  expect((await site.read(kept.request_id, 'agent:a')).hops).toEqual(kept.hops);
  expect((await agent.download(attachment_id)).bytes).toEqual(bytes);
  expect((await site.act('human:ann', 'answer', kept.request_id, { choice: 'clear' })).status).toBe(200);
  const completed = (await site.verifiedEvents()).filter(({ type }) => type === 'handoff.completed');
  expect(completed).toMatchObject([{ request_id: kept.request_id }]);
}, 400_000);
