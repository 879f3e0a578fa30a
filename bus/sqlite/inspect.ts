// Looking at a data folder's files from another process than the server's, without changing what they hold.
import { existsSync } from 'node:fs';
import Database from 'libsql';
import type { Header } from '../vault/storage.ts';
import { unpackRecords } from './blocks.ts';
import { Damaged, isDamage, REMEDY, requireSound } from './damage.ts';

function inspect<T>(path: string, remedy: string, look: (db: Database.Database) => T): T {
  const db = new Database(path);
  try {
    db.exec('PRAGMA busy_timeout = 200; PRAGMA query_only = ON');
    return look(db);
  } catch (error) {
    throw isDamage(error) ? new Damaged(path, remedy) : error;
  } finally {
    db.close();
  }
}

/** Unpacks every block of a log, each of which must begin where the last ended. Other files have none. */
function requireSoundBlocks(db: Database.Database, path: string, remedy: string): void {
  if (remedy !== REMEDY.log || db.prepare('PRAGMA table_info(blocks)').all().length === 0) return;
  const next = db
    .prepare('SELECT rowid, stream, end_offset, packed FROM blocks WHERE rowid > ? ORDER BY 1 LIMIT 1')
    .raw();
  const ends = new Map<string, number>();
  for (let row, last = 0; (row = next.get([last]) as [number, string, number, Buffer] | undefined); last = row[0]) {
    const [, stream, end, packed] = row;
    if (unpackRecords(packed, end)?.[0]?.offset !== (ends.get(stream) ?? 0)) throw new Damaged(path, remedy);
    ends.set(stream, end);
  }
}

/** Throws if the file is damaged. `locked` means that a server holds it for itself. */
export function checkFile(
  path: string,
  remedy: string,
  hasSoundValues: (db: Database.Database) => boolean = () => true,
): 'sound' | 'locked' | 'missing' {
  if (!existsSync(path)) return 'missing';
  try {
    inspect(path, remedy, (db) => {
      requireSound(db, path, remedy);
      if (!hasSoundValues(db)) throw new Damaged(path, remedy);
      requireSoundBlocks(db, path, remedy);
    });
    return 'sound';
  } catch (error) {
    if ((error as { code?: string }).code === 'SQLITE_BUSY') return 'locked';
    throw error;
  }
}

/** A row of each partition that has it, as the store last saved it. */
export function savedRows<T>(path: string, key: string): T[] {
  if (!existsSync(path)) return [];
  const sql = `SELECT value FROM positions CROSS JOIN rows ON key = part || '/' || ? ORDER BY part`;
  const rows = inspect(path, REMEDY.store, (db) => db.prepare(sql).raw().all([key]) as [string][]);
  return rows.map(([value]) => JSON.parse(value) as T);
}

/** Undefined while a server holds the vault. */
export function savedVaultHeader(path: string): Header | undefined {
  if (checkFile(path, REMEDY.vault) !== 'sound') return undefined;
  const sql = 'SELECT installation, hex(hash_key), retiring FROM header';
  const [row] = inspect(path, REMEDY.vault, (db) => db.prepare(sql).raw().all() as [string, string, string | null][]);
  return row && { installation: row[0], hashKey: Buffer.from(row[1], 'hex'), retiring: row[2] };
}

/** The records in the first partition of a topic that is not packed. Throws while a server holds the log. */
export function savedRecords(path: string, topic: string): Buffer[] {
  if (!existsSync(path)) return [];
  const sql = 'SELECT CAST(value AS TEXT) FROM records WHERE stream = ? ORDER BY offset';
  const rows = inspect(
    path,
    REMEDY.log,
    (db) =>
      db
        .prepare(sql)
        .raw()
        .all([`${topic}/0`]) as [string][],
  );
  return rows.map(([value]) => Buffer.from(value));
}
