import { rmSync } from 'node:fs';
import Database from 'libsql';
import type { Commit, Range, Snapshot, Store } from '../ports.ts';
import type { Logger } from '../runtime.ts';
import { DamageAlarm, Damaged, REMEDY, type OnDamage } from './damage.ts';
import { Bulk, closeDatabase, openDatabase, transaction, type Sqlite, type Statement } from './database.ts';
import { Unsaved } from './unsaved.ts';

const TABLES = `
  CREATE TABLE IF NOT EXISTS positions (part INTEGER PRIMARY KEY, position INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS marks (mark TEXT PRIMARY KEY) WITHOUT ROWID`;

// The event loop only lines the changes up. Putting them in place, which costs more as the file grows, is left to the
// commit's thread.
const STAGING = `
  CREATE TEMP TABLE changed_rows (key TEXT, value TEXT);
  CREATE TEMP TABLE added_marks (mark TEXT);
  CREATE TEMP TABLE removed_marks (mark TEXT)`;
const PUT_IN_PLACE = `
  DELETE FROM rows WHERE key IN (SELECT key FROM changed_rows WHERE value IS NULL);
  INSERT INTO rows SELECT * FROM changed_rows WHERE value IS NOT NULL
    ON CONFLICT (key) DO UPDATE SET value = excluded.value;
  DELETE FROM marks WHERE mark IN removed_marks;
  INSERT OR IGNORE INTO marks SELECT * FROM added_marks;
  DELETE FROM changed_rows; DELETE FROM added_marks; DELETE FROM removed_marks`;

const SCAN = 'SELECT mark FROM marks WHERE mark > ? AND mark < ? ORDER BY mark';

/** Of a long value only the size, so that it is not read before it is known to fit. */
const VALUE_IF_SHORT = 'iif(octet_length(value) <= 16384, value, octet_length(value))';
type Found = string | number | undefined;

const SAVE_AFTER_MS = 500;
/** Past this a save starts at once, and commits wait if the last one has not ended. */
const MAX_UNSAVED_BYTES = 8 * 1024 * 1024;
const ENTRY_BYTES = 100;
/** Fewer keys are quicker one by one. */
const BULK_READ_KEYS = 16;

/**
 * The store in one file, for the process that holds the log. It is a cache of the log, so commits gather in memory and
 * are saved together, a moment later and on another thread. After a crash the router derives that moment again.
 */
export class SqliteStore implements Store {
  readonly #writer: Sqlite;
  /** A connection of its own, so that no read waits for a save. */
  readonly #reader: Sqlite;
  readonly #write: Record<'move' | 'change' | 'add' | 'remove', Bulk>;
  readonly #read: Record<'row' | 'short' | 'forward' | 'backward', Statement>;
  readonly #readRows: Bulk;
  readonly #positions: Map<number, number>;
  readonly #listeners = new Set<(notice: string) => void>();
  #newer = new Map<number, Unsaved>();
  /** What is being saved, or failed to be. */
  #older = new Map<number, Unsaved>();
  #bytes = 0;
  #saving: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;

  readonly #alarm: DamageAlarm;

  /** Deletes a damaged file, so that the router rebuilds the store. The caller holds the log's lock. */
  static openOrEmpty(path: string, logger: Logger, onDamage: OnDamage): SqliteStore {
    try {
      return new SqliteStore(path, onDamage);
    } catch (error) {
      if (!(error instanceof Damaged)) throw error;
      logger.warn({ file: path }, 'the store is damaged; rebuilding it from the log');
      for (const suffix of ['-wal', '-shm', '']) rmSync(path + suffix, { force: true });
      return new SqliteStore(path, onDamage);
    }
  }

  constructor(path: string, onDamage?: OnDamage) {
    this.#alarm = new DamageAlarm(path, REMEDY.store, onDamage);
    const writer = (this.#writer = openDatabase(path, {
      format: 2,
      tables: TABLES,
      exclusive: false,
      remedy: REMEDY.store,
    }));
    writer.exec(STAGING);
    this.#write = {
      move: new Bulk(writer, 'INSERT OR REPLACE INTO positions VALUES ROWS', 2),
      change: new Bulk(writer, 'INSERT INTO changed_rows VALUES ROWS', 2),
      add: new Bulk(writer, 'INSERT INTO added_marks VALUES ROWS', 1),
      remove: new Bulk(writer, 'INSERT INTO removed_marks VALUES ROWS', 1),
    };
    const reader = (this.#reader = new Database(path));
    reader.exec('PRAGMA busy_timeout = 10000');
    this.#read = {
      row: reader.prepare('SELECT value FROM rows WHERE key = ?').raw(),
      short: reader.prepare(`SELECT ${VALUE_IF_SHORT} FROM rows WHERE key = ?`).raw(),
      forward: reader.prepare(`${SCAN} LIMIT ?`).raw(),
      backward: reader.prepare(`${SCAN} DESC LIMIT ?`).raw(),
    };
    this.#readRows = new Bulk(
      reader,
      `SELECT column1, ${VALUE_IF_SHORT} FROM (VALUES ROWS) CROSS JOIN rows ON key = column2`,
      2,
    );
    this.#positions = new Map(
      this.#alarm.around(() => reader.prepare('SELECT * FROM positions').raw().all()) as [number, number][],
    );
  }

  async read(partition: number, keys: string[], maxBytes = Infinity): Promise<Snapshot> {
    const [newer, older] = [this.#newer.get(partition)?.rows, this.#older.get(partition)?.rows];
    const wanted: [place: number, key: string][] = [];
    const found = keys.map((key, place): Found => {
      const unsaved = newer?.has(key) ? newer.get(key) : older?.get(key);
      if (unsaved === undefined) wanted.push([place, `${partition}/${key}`]);
      return unsaved ?? undefined;
    });
    const values: Snapshot['values'] = [];
    this.#alarm.around(() => {
      if (wanted.length < BULK_READ_KEYS) {
        for (const [place, key] of wanted) found[place] = (this.#read.short.get([key]) as [Found] | undefined)?.[0];
      } else {
        for (const [place, value] of this.#readRows.all<[number, Found]>(wanted.flat())) found[place] = value;
      }
      for (const [place, value] of found.entries()) {
        if ((maxBytes -= typeof value === 'number' ? value : (value?.length ?? 0)) < 0) break;
        values.push(
          typeof value === 'number' ? (this.#read.row.get([`${partition}/${keys[place]}`]) as [string])[0] : value,
        );
      }
    });
    return { position: this.#positions.get(partition) ?? 0, values };
  }

  async scan(partition: number, range: Range): Promise<string[]> {
    const prefix = `${partition}/`;
    const saved = ({ after, before, limit, reverse }: Range): string[] => {
      const found = this.#alarm.around(() =>
        this.#read[reverse ? 'backward' : 'forward'].all([prefix + after, prefix + before, limit]),
      );
      return (found as [string][]).map(([indexEntry]) => indexEntry.slice(prefix.length));
    };
    const older = (part: Range): string[] => this.#older.get(partition)?.scan(part, saved) ?? saved(part);
    return this.#newer.get(partition)?.scan(range, older) ?? older(range);
  }

  async commit(partition: number, commit: Commit): Promise<boolean> {
    while (this.#bytes > MAX_UNSAVED_BYTES) await (this.#saving ?? this.#save());
    if ((this.#positions.get(partition) ?? 0) !== commit.from) return false;
    const unsaved = this.#newer.get(partition) ?? new Unsaved();
    this.#newer.set(partition, unsaved);
    unsaved.take(commit);
    this.#positions.set(partition, commit.position);
    for (const [, value] of commit.rows) this.#bytes += ENTRY_BYTES + (value?.length ?? 0);
    this.#saveLater(this.#bytes > MAX_UNSAVED_BYTES / 2 ? 0 : SAVE_AFTER_MS);
    const { notice } = commit;
    if (notice !== undefined) this.#listeners.forEach((listener) => listener(notice));
    return true;
  }

  subscribe(listener: (notice: string) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async publish(notice: string): Promise<void> {
    this.#listeners.forEach((listener) => listener(notice));
  }

  async close(): Promise<void> {
    try {
      while (this.#older.size + this.#newer.size > 0) await (this.#saving ?? this.#save());
    } catch {
      // The disk is full. The next start derives the rest from the log.
    }
    clearTimeout(this.#timer);
    this.#reader.close();
    closeDatabase(this.#writer);
  }

  #saveLater(ms: number): void {
    if (this.#timer && ms > 0) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      // A failure shows when commits can no longer wait.
      void (this.#saving ?? this.#save()).catch(() => {});
    }, ms);
  }

  #save(): Promise<void> {
    if (this.#older.size === 0) [this.#older, this.#newer, this.#bytes] = [this.#newer, this.#older, 0];
    const write = (): void => this.#older.forEach((unsaved, partition) => this.#writeOut(partition, unsaved));
    return (this.#saving = transaction(this.#writer, write, { last: PUT_IN_PLACE })
      .then(() => this.#older.clear(), this.#alarm.rethrow)
      .finally(() => {
        this.#saving = undefined;
        if (this.#older.size + this.#newer.size > 0) this.#saveLater(SAVE_AFTER_MS);
      }));
  }

  #writeOut(partition: number, unsaved: Unsaved): void {
    const changes: (string | null)[] = [];
    for (const [key, value] of unsaved.rows) changes.push(`${partition}/${key}`, value);
    this.#write.change.run(changes);
    this.#write.remove.run(unsaved.indexEntries('removed').map((indexEntry) => `${partition}/${indexEntry}`));
    this.#write.add.run(unsaved.indexEntries('added').map((indexEntry) => `${partition}/${indexEntry}`));
    this.#write.move.run([partition, unsaved.position]);
  }
}
