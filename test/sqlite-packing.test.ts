// The embedded log's older records, in compressed blocks.
import { copyFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'libsql';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { REMEDY } from '../bus/sqlite/damage.ts';
import { closeDatabase, openDatabase } from '../bus/sqlite/database.ts';
import { checkFile } from '../bus/sqlite/inspect.ts';
import { LogFile } from '../bus/sqlite/log-file.ts';
import { SqliteLog } from '../bus/sqlite/log.ts';
import { scratch } from './support/site.ts';

const folder = scratch();
afterAll(() => rmSync(folder, { recursive: true }));

/** Of many sizes, with an empty one and one that is larger than a block. */
const VALUES = Array.from({ length: 400 }, (_, n) => `é${n} `.repeat(n === 150 ? 80_000 : (n * 37) % 900));
const textsOf = (records) => records.map(({ value }) => String(value));

/** Resolves once blocks up to this offset are committed. */
function packedUpTo(offset) {
  const write = vi.spyOn(LogFile.prototype, 'write');
  onTestFinished(() => write.mockRestore());
  const stored = ([, blocks], call) =>
    write.mock.settledResults[call]?.type === 'fulfilled' && blocks.some(({ end }) => end >= offset);
  return vi.waitUntil(() => write.mock.calls.some(stored), { timeout: 30_000 });
}

function change(path, sql) {
  const db = new Database(path);
  db.exec(sql);
  closeDatabase(db);
}

async function packedLog(name) {
  const path = join(folder, name);
  let timeMs = 1_800_000_000_000;
  const log = new SqliteLog(path, { now: () => timeMs++ });
  const packed = packedUpTo(340);
  for (let at = 0; at < VALUES.length; at += 50)
    await log.append(
      'events',
      0,
      VALUES.slice(at, at + 50).map((value) => ({ value })),
    );
  const records = await log.read('events', 0, 0, Infinity);
  await packed;
  return { path, log, records };
}

test('what a killed process had packed is read back the same, from any offset, and the stream goes on', async () => {
  const { path, log, records } = await packedLog('killed.db');
  const copy = join(folder, 'copy.db');
  for (const suffix of ['', '-wal']) copyFileSync(path + suffix, copy + suffix);
  await log.close();
  const reopened = new SqliteLog(copy);
  const plain = (found) => found.map(({ offset, timeMs, value }) => `${offset} ${timeMs} ${value}`);
  expect(textsOf(records)).toEqual(VALUES);
  expect(plain(await reopened.read('events', 0, 0, Infinity))).toEqual(plain(records));
  for (let offset = 399; offset > 0; offset -= 7)
    expect(plain(await reopened.read('events', 0, offset, 1))).toEqual(plain([records[offset]]));
  expect(await reopened.append('events', 0, [{ value: 'next' }])).toBe(400);
  await reopened.close();
});

test('a stream that is all in blocks keeps its end', async () => {
  const path = join(folder, 'whole.db');
  const log = new SqliteLog(path);
  await Promise.all([packedUpTo(1), log.append('commands', 0, [{ value: VALUES[150] }])]);
  await log.close();
  const reopened = new SqliteLog(path);
  expect(await reopened.append('commands', 0, [{ value: 'next' }])).toBe(1);
  await reopened.close();
});

test('a file of format 1 stays so in a move; otherwise it is packed, shrinks at the next start, and is then refused as format 1', async () => {
  const path = join(folder, 'released.db');
  const tables = `CREATE TABLE records (stream TEXT NOT NULL, offset INTEGER NOT NULL, time_ms INTEGER NOT NULL,
    value BLOB NOT NULL, PRIMARY KEY (stream, offset));
    WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 299)
    INSERT INTO records SELECT 'events/0', i, i, CAST(i || hex(zeroblob(35000)) AS BLOB) FROM n`;
  const released = { format: 1, tables, exclusive: true, remedy: REMEDY.log };
  closeDatabase(openDatabase(path, released));
  const before = statSync(path).size;
  expect(checkFile(path, REMEDY.log)).toBe('sound');
  const [moving, killed] = [new SqliteLog(path, { keepsFormat: true }), join(folder, 'killed.db')];
  for (const suffix of ['', '-wal']) copyFileSync(path + suffix, killed + suffix);
  await moving.close();
  closeDatabase(openDatabase(killed, { ...released, tables: 'SELECT 1' }));

  const log = new SqliteLog(path);
  const packed = packedUpTo(300);
  log.follow('events', 0, 300).close();
  await packed;
  await log.close();
  const reopened = new SqliteLog(path);
  expect(statSync(path).size).toBeLessThan(before / 10);
  const same = ({ timeMs, value }, n) => timeMs === n && String(value) === n + '0'.repeat(70_000);
  expect((await reopened.read('events', 0, 0, Infinity)).filter(same)).toHaveLength(300);
  await reopened.close();
  expect(() => openDatabase(path, released)).toThrow('was written by a newer release of Passdown');
});

test.each([
  ['a changed byte', `UPDATE blocks SET packed = CAST(substr(packed, 1, 99) || '??' || substr(packed, 102) AS BLOB)`],
  ['a block in another’s place', 'UPDATE blocks SET packed = (SELECT packed FROM blocks WHERE rowid = 1)'],
  ['a missing block', 'DELETE FROM blocks'],
])('%s is named as damage', async (name, sql) => {
  const { path, log } = await packedLog(`${name}.db`);
  await log.close();
  expect(checkFile(path, REMEDY.log)).toBe('sound');
  change(path, `${sql} WHERE rowid = 2`);
  expect(() => checkFile(path, REMEDY.log)).toThrow(`${path} is damaged`);
  const onDamage = vi.fn();
  const reopened = new SqliteLog(path, { onDamage });
  await expect(reopened.read('events', 0, 0, Infinity)).rejects.toThrow(`${path} is damaged`);
  expect(onDamage).toHaveBeenCalledOnce();
  await reopened.close();
});
