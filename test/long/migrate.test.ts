// Moves that test/stack/migrate.test.ts has no time for: the release's folder, refusals, the way back, and a large vault.
import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { kafkaSettingsOf } from '../../bus/kafka/settings.ts';
import { permanentTopic } from '../../bus/log/topics.ts';
import { copyLog } from '../../bus/migration/copy-log.ts';
import { copyVault } from '../../bus/migration/copy-vault.ts';
import { PostgresConnection } from '../../bus/postgres/connection.ts';
import { PostgresVault } from '../../bus/postgres/vault.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { SqliteVault } from '../../bus/sqlite/vault.ts';
import { releasedBuild } from '../servers/release.ts';
import { MemoryLog } from '../simulator/world/memory-log.ts';
import { scopeFor, settle, vaultOn, writeOf } from '../suites/vault.ts';
import { Move } from '../support/move.ts';
import { aRequest } from '../support/requests.ts';
import { cli, scratch, Site } from '../support/site.ts';
import { auditedEvents, expectNoDifference, OpenWork, saveCheckpoints, startReleased } from '../upgrades/open-work.ts';

const { PASSDOWN_SCHEMA_REGISTRY_URL, ...stack } = inject('stackEnv');
const POLICY = 'vault: {}\nagents: { a: {} }\nhumans: { ann: { roles: [review] } }\nfallback: { role: review }';
const newPrefix = () => `t${randomBytes(4).toString('hex')}.`;

function kafkaLog(prefix) {
  const log = new KafkaLog({ ...kafkaSettingsOf(stack), prefix }, realRuntime());
  onTestFinished(() => log.close());
  return log;
}

async function finish(move, env = {}) {
  const { code, stdout, stderr } = await move.run(['--json'], env);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test('work that the release left open in a folder is finished on the cluster, under the new rules', async () => {
  const release = await releasedBuild();
  const installation = await startReleased(release, { env: { PASSDOWN_PARTITIONS: '2' } });
  const { site } = installation;
  const work = new OpenWork(installation, release, 'http');
  await work.open();
  const checkpoints = await saveCheckpoints(site, release);
  await site.kill();

  const move = new Move(site, stack);
  expect(await move.runUntil('Copying events/0')).toMatchObject({ code: 'SIGKILL' });
  await expect(site.start('all')).rejects.toThrow(/newer release of Passdown/);
  expect(await move.run(['--undo'])).toMatchObject({ code: 0 });
  await site.start('all');
  await work.openTimed();
  await site.kill();

  move.env.PASSDOWN_TOPIC_PREFIX = site.prefix = newPrefix();
  const summary = await finish(move);
  const withNewSecret = { ...move.env, PASSDOWN_VAULT_URL: '', PASSDOWN_SECRET: 'x'.repeat(32) };
  const early = await cli(['serve', '--only', 'gateway', '--data', site.folder, '--port', '0'], { env: withNewSecret });
  expect(early.stderr).toMatch(/not this installation's secret/);
  await move.start(summary);
  await work.finish();
  work.expectIn(await auditedEvents(site, release, checkpoints));
  await expectNoDifference(site, [], 'topics');
}, 600_000);

describe('a stopped installation', () => {
  let site, move, request_id;
  beforeAll(async () => {
    site = await Site.start({ policy: POLICY });
    ({ request_id } = await site.request('a', aRequest()));
    await saveCheckpoints(site);
    await site.processes.all.close();
    move = new Move(site, stack);
  });
  afterAll(() => site.stop());

  async function expectRefusal(env, message) {
    const { code, stderr } = await move.run([], env);
    expect(stderr).toMatch(message);
    expect(code).not.toBe(0);
    expect(await kafkaLog(site.prefix).partitionsOf('installation')).toBeUndefined();
    const doctor = await cli(['doctor', '--data', site.data, '--policy', site.policyFile]);
    expect(doctor.stdout).toMatch(/^ok +mode/);
  }

  test.for([
    ['PASSDOWN_KAFKA_BROKERS', '', /PASSDOWN_KAFKA_BROKERS is required/],
    ['PASSDOWN_VAULT_URL', '', /PASSDOWN_VAULT_URL is required/],
    ['PASSDOWN_PARTITIONS', '4', /PASSDOWN_PARTITIONS must be 1/],
    ['PASSDOWN_KAFKA_MAX_RECORD_BYTES', '8388608', /under the 16777216 bytes/],
    ['PASSDOWN_SECRET', 'x'.repeat(32), /PASSDOWN_SECRET is not the one.*data\/secret/],
    ['PASSDOWN_VAULT_KEY', 'x'.repeat(32), /PASSDOWN_VAULT_KEY is not the one.*data\/vault-key/],
    ['PASSDOWN_LEDGER_KEY', '1'.repeat(64), /PASSDOWN_LEDGER_KEY is not the one.*data\/ledger.key/],
    ['PASSDOWN_WEBHOOK_SECRET', `whsec_${'A'.repeat(32)}`, /PASSDOWN_WEBHOOK_SECRET is not the one/],
  ] as const)('is refused with a wrong %s', ([name, value, message]) => expectRefusal({ [name]: value }, message));

  test('is refused by topics with another count or a lower limit', async () => {
    const [wide, small] = [newPrefix(), newPrefix()];
    await kafkaLog(wide).ensureTopics([permanentTopic('events', 4)]);
    await kafkaLog(small).ensureTopics([permanentTopic('events', 1, 8_388_608)]);
    await expectRefusal({ PASSDOWN_TOPIC_PREFIX: wide }, /has 4 partition\(s\), and the installation has 1/);
    await expectRefusal({ PASSDOWN_TOPIC_PREFIX: small }, /records of 16777216 bytes, and Kafka takes 8388608/);
    expect(await kafkaLog(small).partitionsOf('commands')).toBeUndefined();
  });

  test('is refused by a cluster that is in use', async () => {
    const other = await Site.start({ policy: POLICY, cluster: stack, names: ['all'] });
    onTestFinished(() => other.stop());
    await expectRefusal({ PASSDOWN_TOPIC_PREFIX: other.prefix }, /The cluster holds another installation/);
  });

  test('is not a folder that is empty or missing', async () => {
    const [empty, missing] = [join(site.folder, 'empty'), join(site.folder, 'missing')];
    mkdirSync(empty);
    for (const from of [empty, missing]) {
      const result = await cli(['migrate', '--from', from], { env: move.env });
      expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(/holds no installation/) });
    }
    expect([readdirSync(empty), existsSync(missing)]).toEqual([[], false]);
  });

  test('moves after a kill at each stage, and then neither it nor its backup moves elsewhere or back', async () => {
    const backup = join(site.folder, 'backup');
    cpSync(site.data, backup, { recursive: true });
    for (const line of ['Checking', 'Copying commands', 'Comparing commands', 'Copying check', 'Copying the vault'])
      expect(await move.runUntil(line), line).toMatchObject({ code: 'SIGKILL' });
    const summary = await finish(move);
    expect((await move.run([], { PASSDOWN_TOPIC_PREFIX: newPrefix() })).stderr).toMatch(/was moved to another cluster/);
    expect((await move.run(['--undo'])).stderr).toMatch(/cannot be undone/);
    expect((await cli(['migrate', '--from', backup], { env: move.env })).stderr).toMatch(/is a copy of its folder/);
    expect((await cli(['doctor', '--data', move.from])).stdout).toMatch(/^FAIL mode.*was moved/);
    await move.start(summary);
    expect(await site.read(request_id)).toMatchObject({ status: 'awaiting_human', title: 'Possible structuring' });
  });
});

test('an installation that began with a lower record limit moves to topics that have it', async () => {
  const site = await Site.start({ policy: POLICY, env: { PASSDOWN_KAFKA_MAX_RECORD_BYTES: '8388608' } });
  onTestFinished(() => site.stop());
  await site.kill();
  await kafkaLog(site.prefix).ensureTopics([permanentTopic('events', 1, 8_388_608)]);
  const move = new Move(site, stack);
  await move.start(await finish(move));
  await site.request('a', aRequest());
  expect(site.logs()).toContain('"max_handoff_bytes":2097152');
});

test('a batch that reaches a real broker, though its append fails, is there once', async () => {
  const [prefix, from] = [newPrefix(), new MemoryLog({ recordsAtOnce: () => 2 })];
  const to = kafkaLog(prefix);
  for (const log of [from, to]) await log.ensureTopics([permanentTopic('commands', 1)]);
  const values = [...'abcdef'];
  for (const value of values) await from.append('commands', 0, [{ value }]);
  const append = to.append.bind(to);
  to.append = (...args) => append(...args).then(() => Promise.reject(new Error('The connection closed')));
  const stages = [];
  const copying = { from, to, runtime: realRuntime(), onProgress: (stage) => stages.push(stage) };
  await copyLog(copying, [{ topic: 'commands', partition: 0, end: 6 }], false);
  expect(stages.filter((stage) => stage.startsWith('Waiting'))).toHaveLength(3);
  expect(await to.end('commands', 0)).toBe(6);
});

test('a vault of many pages is copied in bounded ones, with its times and what is still unlogged', async () => {
  const [schema, clock] = [newPrefix().slice(0, -1), { ms: 1000 }];
  const source = new SqliteVault(join(scratch(), 'vault.db'), () => {});
  const target = new PostgresVault(
    new PostgresConnection({ url: stack.PASSDOWN_VAULT_URL, schema }, realRuntime()),
    schema,
  );
  const [from, to] = [vaultOn(source, { clock }), vaultOn(target)];
  onTestFinished(() => Promise.all([from.close(), to.close()]).then(() => {}));
  const writes = Array.from({ length: 1200 }, (_, n) => writeOf(`task\0${n}`, [n, 'x'], { subjects: [`s${n % 7}`] }));
  await Promise.all(writes.map((write) => from.put(write)));
  clock.ms = 2000;
  const file = { ...scopeFor('file'), name: 'a.pdf', type: 'application/pdf', bytes: [randomBytes(20_000_000)] };
  const { attachment_id } = await from.attachments.put(file);
  const logged = [attachment_id, ...writes.slice(10).flatMap(({ pointers }) => pointers)];
  await settle(from, { logged, erased: [writes[500], scopeFor('never written')] });

  const [load, pages] = [target.load.bind(target), []];
  target.load = (parts) => (
    pages.push(Buffer.concat(parts.flatMap(({ items }) => items.map(({ bytes }) => bytes))).length),
    load(parts)
  );
  for (let run = 0; run < 2; run++) await copyVault(source, target, 1, () => {});
  expect(Math.max(...pages)).toBeLessThanOrEqual(4 * 2 ** 20);
  const pointers = writes.flatMap((write) => write.pointers);
  expect(await to.get(pointers)).toEqual(await from.get(pointers));
  for (const { scope } of [...writes, file, scopeFor('never written')])
    expect(await to.scope(scope)).toEqual(await from.scope(scope));
  expect([await to.progress(0), await to.sweep(0, 1000), await to.sweep(0, 3000)]).toEqual(['p', 0, 20]);
  expect(await to.attachments.renew(attachment_id)).toBe(true);
});
