import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { PostgresConnection } from '../../bus/postgres/connection.ts';
import { PostgresVault } from '../../bus/postgres/vault.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { keyIdOf, wrapperOf } from '../../bus/vault/keyring.ts';
import { rotateKey } from '../../bus/vault/rotation.ts';
import { runSql, startPostgres } from '../servers/postgres.ts';
import { startSilentProxy } from '../servers/silent-proxy.ts';
import { NEXT_KEY, scopeFor, settle, vaultContract, vaultOn, writeOf } from '../suites/vault.ts';
import { cli, Site } from '../support/site.ts';

const stack = inject('stackEnv');
const newSchema = () => `t${randomBytes(4).toString('hex')}`;
const storageIn = (schema, url = stack.PASSDOWN_VAULT_URL) =>
  new PostgresVault(new PostgresConnection({ url, schema }, realRuntime()), schema);

function vaultIn(schema, { url = undefined, ...options } = {}) {
  const vault = vaultOn(storageIn(schema, url), options);
  onTestFinished(() => vault.close());
  return vault;
}

vaultContract(() => {
  const schema = newSchema();
  return {
    storage: () => storageIn(schema),
    sql: (text) => runSql(stack.PASSDOWN_VAULT_URL, `SET search_path = ${schema}; ${text}`),
  };
});

test('processes that start, write, settle and erase at once agree, and nothing outlives an erasure', async () => {
  const schema = `${newSchema()}.odd-name`;
  const vaults = [0, 1, 2].map(() => vaultIn(schema));
  const tasks = Array.from({ length: 12 }, (_, n) => `task ${n}`);
  const gone = tasks.filter((_, n) => n % 2);
  const writes = [];
  await Promise.all(
    vaults.map(async (vault, index) => {
      for (let round = 0; round < 12; round++) {
        const own = tasks.map((task) => writeOf(task, ['a', 'b', `${index} ${round}`], { subjects: [`s${round}`] }));
        writes.push(...(index % 2 ? own.reverse() : own));
        const erased = index === 0 && round < gone.length ? [scopeFor(gone[round])] : [];
        const logged = own.flatMap(({ pointers }) => pointers);
        await Promise.all([...own.map((write) => vault.put(write)), settle(vault, { logged, erased })]);
      }
    }),
  );
  expect(await vaults[1].get(writes.flatMap(({ pointers }) => pointers))).toEqual(
    writes.flatMap(({ task_id, readings }) => (gone.includes(task_id) ? readings.map(() => 'erased') : readings)),
  );
  for (const task of gone) expect(await vaults[2].scope(scopeFor(task).scope)).toMatchObject({ erased: true });
});

test('a rotation goes on beside writers that have both keys, and stops one that has only the old', async () => {
  const schema = newSchema();
  const [stale, writer, rotator] = [vaultIn(schema), ...[1, 2].map(() => vaultIn(schema, { next: NEXT_KEY }))];
  const writes = [writeOf('first', ['Ada'])];
  await stale.put(writes[0]);
  let rotated = false;
  const writing = (async () => {
    for (let n = 0, after = 0; after < 3; n++, after += +rotated) {
      writes.push(writeOf(`task ${n}`, [n]), writeOf('first', [n]));
      await Promise.all(writes.slice(-2).map((write) => writer.put(write)));
    }
  })();
  await Promise.all([rotateKey(rotator).finally(() => (rotated = true)), writing]);
  await expect(stale.put(writeOf('late', [1]))).rejects.toMatchObject({ code: 'unavailable' });
  await expect(stale.get(writes[0].pointers)).rejects.toMatchObject({ code: 'unavailable' });
  expect(stale.onFatal.mock.calls[0][0].message).toContain("is not the vault's key");
  const after = vaultIn(schema, { key: NEXT_KEY });
  expect(await after.get(writes.flatMap(({ pointers }) => pointers))).toEqual(writes.flatMap((w) => w.readings));
  const wrappers = (await after.storage.keysAfter('', 10_000)).map(({ key }) => wrapperOf(key));
  expect(new Set(wrappers)).toEqual(new Set([keyIdOf(NEXT_KEY)]));
});

describe('with a server of its own', () => {
  let postgres;
  beforeAll(async () => void (postgres = await startPostgres()));
  afterAll(() => postgres.stop());

  test('VACUUM FULL of the scopes takes an erased key out of the table’s file', async () => {
    const schema = newSchema();
    const vault = vaultIn(schema, { url: postgres.url });
    const scopes = ['gone', 'kept'].map((task) => scopeFor(task));
    for (const { task_id } of [...scopes, ...scopes]) await vault.put(writeOf(task_id, [randomBytes(4).join()]));
    const keys = await vault.storage.read(scopes.map(({ scope }) => ({ scope, digest: '' })));
    await settle(vault, { erased: [scopes[0]] });
    await runSql(postgres.url, `ANALYZE ${schema}.scopes`);
    await runSql(postgres.url, `VACUUM FULL ${schema}.scopes`);
    const [{ path }] = await runSql(
      postgres.url,
      `CHECKPOINT; SELECT pg_relation_filepath('${schema}.scopes') AS path`,
    );
    const file = readFileSync(join(postgres.data, path));
    expect(keys.map(({ key }) => file.includes(key))).toEqual([false, true]);
    const sampled = `SELECT attname FROM pg_stats WHERE schemaname = '${schema}' AND attname IN ('key', 'partition')`;
    expect(await runSql(postgres.url, sampled)).toEqual([{ attname: 'partition' }]);
  });

  test('calls are refused while it is silent, and go through again on new connections', async () => {
    const proxy = await startSilentProxy(postgres.port);
    onTestFinished(() => proxy.stop());
    const vault = vaultIn(newSchema(), { url: postgres.url.replace(`:${postgres.port}/`, `:${proxy.port}/`) });
    const [before, during] = [writeOf('t', ['before']), writeOf('t', ['during'])];
    await vault.put(before);
    proxy.cut();
    const calls = await Promise.allSettled([vault.put(during), vault.get(before.pointers), vault.progress(0)]);
    const reason = { code: 'unavailable', message: 'The vault cannot be reached: no answer in time' };
    expect(calls).toMatchObject([{ reason }, { reason }, { reason }]);
    proxy.heal();
    await expect.poll(() => vault.put(during)).toBe('written');
    expect(await vault.get([...before.pointers, ...during.pointers])).toEqual([...before.readings, ...during.readings]);
    await expect.poll(proxy.silenced).toBe(0);
  });

  test('a process starts while it is down, names the cause, and stops if its key then proves wrong', async () => {
    const cluster = { ...stack, ...postgres.env, PASSDOWN_PARTITIONS: '1' };
    const site = await Site.start({ policy: 'vault: {}\nagents: { a: {} }', cluster, names: ['all'] });
    onTestFinished(() => site.stop());
    const withEnv = (env, ...args) => cli(args, { cwd: site.folder, env: { ...site.env, ...env } });
    const serve = (env) => withEnv(env, 'serve', '--policy', site.policyFile, '--data', site.data, '--port', '0');
    const doctor = async (env = {}) => (await withEnv(env, 'doctor', '--data', site.data)).stdout;
    const failure = (text) => ({ code: expect.toSatisfy((code) => code > 0), stderr: expect.stringContaining(text) });
    expect(await serve({ PASSDOWN_VAULT_KEY: '' })).toMatchObject(failure('PASSDOWN_VAULT_KEY is required'));
    expect(await serve({ PASSDOWN_VAULT_URL: '' })).toMatchObject(failure('PASSDOWN_VAULT_URL is required'));

    const rotation = await withEnv({ PASSDOWN_VAULT_NEXT_KEY: NEXT_KEY }, 'vault', 'rotate');
    expect(rotation.stdout).toContain(`The vault's key is now ${keyIdOf(NEXT_KEY)}`);
    await expect.poll(() => site.processes.all.child.exitCode).toBeGreaterThan(0);
    expect(await doctor()).toMatch(/FAIL vault +PASSDOWN_VAULT_KEY is not the vault's key/);

    await postgres.kill();
    await site.start('all');
    const cause = 'The vault cannot be reached: ECONNREFUSED';
    expect(await site.get(undefined, '/readyz')).toMatchObject({ status: 200, body: { warnings: [cause] } });
    expect(await doctor()).toContain(cause);
    expect(site.logs()).toContain('cannot reach the vault');
    await postgres.start();
    await expect.poll(() => site.processes.all.child.exitCode).toBeGreaterThan(0);
    expect(site.logs()).toContain("PASSDOWN_VAULT_KEY is not the vault's key");
  });
});

test('a cluster with no vault refuses a policy that has one', async () => {
  const cluster = { ...stack, PASSDOWN_VAULT_URL: '', PASSDOWN_PARTITIONS: '1' };
  const site = await Site.start({ policy: 'agents: { a: {} }', cluster, names: ['all'] });
  onTestFinished(() => site.stop());
  expect(await site.call('admin', 'PUT', '/v1/policy', 'vault: {}\nagents: { a: {} }')).toMatchObject({
    status: 400,
    body: { code: 'invalid_policy', message: expect.stringContaining('PASSDOWN_VAULT_URL') },
  });
});
