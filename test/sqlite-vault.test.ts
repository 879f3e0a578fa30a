import { once } from 'node:events';
import {
  cpSync,
  existsSync,
  fdatasync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { realRuntime } from '../bus/runtime.ts';
import { closeDatabase } from '../bus/sqlite/database.ts';
import { SqliteVault } from '../bus/sqlite/vault.ts';
import { addressOf } from '../core/vault/pointers.ts';
// The thread needs the built file.
import { ThreadedVault } from '../dist/bus/sqlite/threaded-vault.js';
import * as built from '../dist/server/vault.js';
import { newVaultKey, openEmbeddedVault } from '../server/vault.ts';
import { scopeFor, settle, vaultContract, vaultOn, writeOf } from './suites/vault.ts';
import { scratch } from './support/site.ts';

vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  return { ...fs, fdatasync: vi.fn((file, done) => fs.fdatasync(file, done)) };
});

const root = scratch();
afterAll(() => rmSync(root, { recursive: true }));
const newFolder = () => mkdtempSync(join(root, 'data-'));
const storageIn = (folder) => new SqliteVault(join(folder, 'vault.db'), () => {});

const onThread = (folder) => (options) => new ThreadedVault(join(folder, 'vault.db'), options);

describe.for([
  ['here', storageIn],
  ['on its thread', onThread],
])('%s', ([, open]) =>
  vaultContract(() => {
    const folder = newFolder();
    return {
      storage: () => open(folder),
      sql(text) {
        const db = new Database(join(folder, 'vault.db'));
        const rows = text.startsWith('SELECT') ? db.prepare(text).raw().all() : db.exec(text);
        closeDatabase(db);
        return rows;
      },
    };
  }),
);

async function embedded(data, env, use, pin = undefined) {
  const parts = [];
  const own = (part) => (parts.push(part), part);
  try {
    return await use(
      await openEmbeddedVault({ data, env, runtime: realRuntime(), own, onFatal() {}, installation: 'one', pin }),
    );
  } finally {
    await parts[0]?.close();
  }
}

test('makes no file until it is written to, and then needs its key to start', async () => {
  const data = newFolder();
  const write = writeOf('t', ['Ada']);
  await embedded(data, {}, async (vault) => {
    await settle(vault, {});
    await Promise.all([vault.get(write.pointers), vault.progress(0), vault.sweep(0, 1), vault.scope(write.scope)]);
    await Promise.all([vault.scopesAbout('s'), vault.scopesIdle(0, { beforeMs: 1, limit: 1 })]);
    expect([vault.inUse, readdirSync(data)]).toEqual([false, []]);
    await vault.put(write);
    expect(vault.inUse).toBe(true);
  });
  const [keyFile, moved] = [join(data, 'vault-key'), join(root, 'moved')];
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  const read = (env = {}) => embedded(data, env, (vault) => vault.get(write.pointers));
  renameSync(keyFile, moved);
  await expect(read()).rejects.toThrow(/The vault's key is missing: there is no .*vault-key and no PASSDOWN_VAULT_KEY/);
  await expect(read({ PASSDOWN_VAULT_KEY: 'short' })).rejects.toThrow(/at least 32 characters/);
  expect(readdirSync(data)).toEqual(['vault.db']);
  writeFileSync(keyFile, newVaultKey());
  await expect(read()).rejects.toThrow(/vault-key is not the vault's key/);
  expect(await read({ PASSDOWN_VAULT_KEY: readFileSync(moved, 'utf8') })).toEqual(write.readings);
});

test('a vault that is lost or swapped stops the start', async () => {
  let recorded;
  const pin = { recorded: async () => recorded, record: async (fingerprint) => (recorded ??= fingerprint) };
  const [data, other] = [newFolder(), newFolder()];
  const use = (vault) => vault.put(writeOf('t', ['Ada']));
  await Promise.all([embedded(data, {}, use, pin), embedded(other, {}, use)]);
  await embedded(data, {}, use, pin);
  await expect(embedded(other, {}, use, pin)).rejects.toThrow(/vault is not the one that it has used/);
  rmSync(join(data, 'vault.db'));
  await expect(embedded(data, {}, use, pin)).rejects.toThrow(/vault is missing.*passdown vault adopt/);
});

test('after an erasure no file holds the scope’s key, however its rows have moved', async () => {
  const folder = newFolder();
  const vault = vaultOn(storageIn(folder));
  const tasks = Array.from({ length: 600 }, (_, n) => `task ${'x'.repeat(n % 90)} ${n}`);
  for (let round = 0; round < 3; round++) {
    const writes = tasks.map((task, n) => writeOf(task, [`${round} ${'y'.repeat((n * 37) % 700)}`]));
    await Promise.all(writes.map((write) => vault.put(write)));
    await settle(vault, { logged: writes.flatMap(({ pointers }) => pointers) });
  }
  const large = writeOf(tasks[0], ['z'.repeat(100_000)]);
  await vault.put(large);
  const [{ bytes }] = await vault.storage.read([addressOf(large.pointers[0])]);
  const keys = await vault.storage.read(tasks.map((task) => ({ ...scopeFor(task), digest: '' })));
  // The files are read from a copy, as a crash would leave them. A clean close would tidy them.
  const found = () => {
    const copy = newFolder();
    cpSync(folder, copy, { recursive: true });
    const files = Buffer.concat(readdirSync(copy).map((name) => readFileSync(join(copy, name))));
    const held = tasks.filter((_, n) => files.includes(keys[n].key.subarray(20, 36)));
    return { held, large: files.includes(bytes.subarray(50_000, 50_016)) };
  };
  expect(found()).toEqual({ held: tasks, large: true });
  for (const part of [0, 1])
    await settle(vault, { erased: tasks.filter((_, n) => n % 3 === part).map((task) => scopeFor(task)) });
  expect(found()).toEqual({ held: tasks.filter((_, n) => n % 3 === 2), large: false });
  await vault.close();
});

test('the thread uses the key that the server read, though its file has gone since', async () => {
  const data = newFolder();
  const opening = { data, env: {}, runtime: realRuntime(), own: (part) => part, onFatal() {}, installation: 'one' };
  const vault = await built.openEmbeddedVault({ ...opening, vaultThread: true });
  await vault.keyedHash();
  rmSync(join(data, 'vault-key'));
  expect(await vault.put(writeOf('t', ['a word'])).finally(() => vault.close())).toBe('written');
  expect(existsSync(join(data, 'vault-key'))).toBe(false);
});

test('a vault whose thread has died refuses calls, and still closes', async () => {
  const storage = new ThreadedVault(join(newFolder(), 'vault.db'), { installation: 'one', onFatal() {} });
  const started = once(process, 'worker');
  const read = expect(storage.header()).rejects.toMatchObject({ code: 'unavailable' });
  const [worker] = await started;
  await Promise.all([worker.terminate(), storage.close(), read]);
  await expect(storage.header()).rejects.toMatchObject({ code: 'unavailable' });
});

// Linux reports a lost write to only one of the syncs that overlap.
test('no write is acknowledged beside one whose sync fails', async () => {
  const vault = vaultOn(storageIn(newFolder()));
  const { header } = await vault.lock.unlocked();
  vi.mocked(fdatasync).mockImplementationOnce((_file, done) => void setTimeout(done, 100, new Error('EIO')));
  const write = (task) =>
    vault.storage.write([{ ...scopeFor(task), key: Buffer.alloc(68), subjects: [], items: [] }], header, 0);
  const outcomes = await Promise.allSettled([write('one'), write('other')]);
  await vault.close();
  expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
});
