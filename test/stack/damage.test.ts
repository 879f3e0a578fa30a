// Stretches of zeros in the embedded databases, as a failing disk leaves them.
import { closeSync, cpSync, openSync, rmSync, statSync, truncateSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { SqliteStore } from '../../bus/sqlite/store.ts';
import { keyOf } from '../../core/engine/state.ts';
import { aRequest } from '../support/requests.ts';
import { refusedStart, START_FILE } from '../support/secrets.ts';
import { Site } from '../support/site.ts';

let site, ids, before;
const doctor = async () => (await site.cli('admin', ['doctor', '--data', site.data])).stdout;
const statuses = async () => new Set((await Promise.all(ids.map((id) => site.read(id)))).map(({ status }) => status));

/** Zeroes up to 256 KiB, past the pages that opening the file reads. */
function zero(file) {
  const path = join(site.data, file);
  const { size } = statSync(path);
  const from = 4096 * Math.ceil(size / 2 / 4096);
  const handle = openSync(path, 'r+');
  writeSync(handle, Buffer.alloc(Math.min(256 * 1024, size - from)), 0, undefined, from);
  closeSync(handle);
}

beforeAll(async () => {
  site = await Site.start({ policy: START_FILE.replace(/, contacts: \{.*?\}/, '') });
  const ask = () => site.request('payer', aRequest());
  ids = (await Promise.all(Array.from({ length: 300 }, ask))).map(({ request_id }) => request_id);
  before = await statuses();
  expect(before.size).toBe(1);
  await site.get('auditor', '/v1/ledger/checkpoints');
  await site.processes.all.close();
  // Packing leaves free pages, where zeros would be no damage.
  for (const file of ['log.db', 'store.db', 'ledger/catalog.db']) {
    const db = new Database(join(site.data, file));
    db.exec('VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
    db.close();
  }
  cpSync(site.data, `${site.data}.sound`, { recursive: true });
});
beforeEach(async () => {
  await site.processes.all.close();
  rmSync(site.data, { recursive: true });
  cpSync(`${site.data}.sound`, site.data, { recursive: true });
});
afterAll(() => site.stop());

test('with the server stopped, doctor reads the files, the secret, the rules and the clock', async () => {
  const printed = await doctor();
  expect(printed).toMatch(/ok +files +log.db is sound; store.db is sound; ledger\/catalog.db is sound/);
  expect(printed).toMatch(
    /ok +secret .* is the installation's\nok +vault .*\nok +rules +version 2 is in force.*\nok +clock +the log/,
  );
  expect(printed).toMatch(/FAIL server +Cannot reach .*ECONNREFUSED/);
});

test.each([
  ['zeroed in the middle', () => zero('store.db')],
  ['overwritten', () => writeFileSync(join(site.data, 'store.db'), 'x'.repeat(8192))],
])('a store that is %s is found by doctor, and rebuilt at the start', async (_how, damage) => {
  damage();
  expect(await doctor()).toMatch(/FAIL files .*store.db is damaged/);
  await site.start('all');
  expect(site.logs()).toMatch(/store is damaged; rebuilding/);
  expect(await statuses()).toEqual(before);
  expect(await doctor()).toMatch(/ok +files +log.db can be checked only while.*store.db is sound/);
});

test('damage in a file too large to check at the start is reported by the read that meets it', async () => {
  const path = join(site.data, 'store.db');
  const keys = ids.map((id) => keyOf('handoff', id));
  zero('store.db');
  truncateSync(path, 300 * 2 ** 20);
  const reported = [];
  const store = new SqliteStore(path, ({ message }) => reported.push(message));
  onTestFinished(() => store.close());
  await expect(store.read(0, keys)).rejects.toThrow(/store.db is damaged. Stop the server, delete the file/);
  await expect(Promise.all(keys.map((key) => store.read(0, [key])))).rejects.toThrow(/store.db is damaged/);
  expect(reported[0]).toMatch(/store.db is damaged/);
});

test('a damaged log stops the start', async () => {
  zero('log.db');
  expect(await doctor()).toMatch(/FAIL files .*log.db is damaged.*backup/);
  expect(await refusedStart(site)).toMatch(/"level":"error".*log.db is damaged.*backup/);
});

test('a damaged catalog stops the start, and its remedy works', async () => {
  zero('ledger/catalog.db');
  expect(await doctor()).toMatch(/FAIL files .*catalog.db is damaged/);
  expect(await refusedStart(site)).toMatch(/"level":"error".*catalog.db is damaged.*move the folder/);
  rmSync(join(site.data, 'ledger'), { recursive: true });
  await site.start('all');
  expect((await site.verifiedEvents()).filter(({ type }) => type === 'handoff.accepted')).toHaveLength(300);
});
