import { statSync } from 'node:fs';
import Database from 'libsql';
import BackgroundDatabase from 'libsql/promise';
import { Fatal } from '../runtime.ts';
import { Damaged, isDamage, requireSound } from './damage.ts';

/** Reading a larger file whole would hold up every start. Its damage is found by the first read that meets it. */
const CHECKED_AT_OPEN_BYTES = 256 * 1024 * 1024;

/** Added to the format of a log that has moved to a cluster. The first release knows no notes, and refuses it by this. */
const MOVED = 1_000_000;

export type Sqlite = Database.Database;
export type Statement = Database.Statement;

export interface DatabaseOptions {
  /** Stamped on the file. A file with a higher one is refused. */
  format: number;
  /** Leaves a lower format as it is, for a caller that writes only what every format has. */
  keepsFormat?: boolean;
  /** `CREATE … IF NOT EXISTS` statements. */
  tables: string;
  /** Holds the file's lock until closed. The system frees it when the process dies. */
  exclusive: boolean;
  /** What to do if the file is damaged. */
  remedy: string;
}

/** A commit does not wait for the disk: a power cut may lose the last ones, and corrupts nothing. */
export function openDatabase(path: string, options: DatabaseOptions): Sqlite {
  const { format, keepsFormat, tables, exclusive, remedy } = options;
  const db = new Database(path);
  try {
    db.exec(`PRAGMA busy_timeout = ${exclusive ? 1000 : 10_000}`);
    if (exclusive) db.exec('PRAGMA locking_mode = EXCLUSIVE');
    db.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL');
    // Room for a whole batch, so that no page is written before its commit.
    db.exec('PRAGMA cache_size = -8000; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864');
    const [found] = db.prepare('PRAGMA user_version').raw().get() as [number];
    const moved = found >= MOVED ? MOVED : 0;
    if (found - moved > format) throw new Fatal(`${path} was written by a newer release of Passdown`);
    if (statSync(path).size <= CHECKED_AT_OPEN_BYTES) requireSound(db, path, remedy);
    db.exec(`BEGIN IMMEDIATE; ${tables}; PRAGMA user_version = ${keepsFormat ? found : format + moved}; COMMIT`);
    return db;
  } catch (error) {
    db.close();
    if (error instanceof Fatal) throw error;
    if (isDamage(error)) throw new Damaged(path, remedy);
    const { code, message } = error as Error & { code?: string };
    throw new Fatal(
      code === 'SQLITE_BUSY' ? `Another Passdown process is using ${path}` : `Cannot open ${path}: ${message}`,
    );
  }
}

/** libsql keeps a file open while any of its statements awaits collection, so the lock is given up by hand. */
export function closeDatabase(db: Sqlite): void {
  try {
    db.exec('PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)');
    db.exec('PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT 1 FROM sqlite_master');
  } catch {
    // Another process has the file open, or the disk is full. The next open recovers the journal.
  }
  db.close();
}

/** For a file that nobody has open. It is on the disk when this returns. */
export function stampMoved(path: string, moved: boolean): void {
  const db = new Database(path);
  try {
    db.exec('PRAGMA busy_timeout = 1000; PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = EXTRA; BEGIN EXCLUSIVE');
    const [found] = db.prepare('PRAGMA user_version').raw().get() as [number];
    db.exec(`PRAGMA user_version = ${(found % MOVED) + (moved ? MOVED : 0)}; COMMIT`);
  } finally {
    closeDatabase(db);
  }
}

export interface Finish {
  /** Statements to run just before the commit, on its thread. */
  last?: string;
  /** Stays on this thread, because leaving it would cost more than the commit. */
  small?: boolean;
}

/**
 * Runs `work` at once. The commit, which writes the pages and now and then checkpoints them, runs on another thread.
 * The caller must not begin another transaction meanwhile.
 */
export async function transaction(db: Sqlite, work: () => void, { last, small }: Finish): Promise<void> {
  const finish = last === undefined ? 'COMMIT' : `${last}; COMMIT`;
  db.exec('BEGIN IMMEDIATE');
  try {
    work();
    // libsql's two classes wrap the same native connection, and only this one's `exec` leaves the thread.
    await (small ? db.exec(finish) : BackgroundDatabase.prototype.exec.call(db, finish));
  } catch (error) {
    if (db.inTransaction) db.exec('ROLLBACK');
    throw error;
  }
}

/** Moves the journal's pages into the file and cuts the journal to nothing, on another thread. */
export async function emptyJournal(db: Sqlite): Promise<void> {
  await BackgroundDatabase.prototype.exec.call(db, 'PRAGMA wal_checkpoint(TRUNCATE)');
}

export type Value = string | number | Buffer | null;

const MAX_BULK_ROWS = 128;

/** A statement for any number of rows. A call into libsql costs more than a row does, so each call takes many. */
export class Bulk {
  readonly #db: Sqlite;
  readonly #sql: string;
  readonly #row: string;
  readonly #width: number;
  readonly #statements = new Map<number, Statement>();

  /** `sql` has `ROWS` where the list of rows goes, each of `width` values. */
  constructor(db: Sqlite, sql: string, width: number) {
    this.#db = db;
    this.#sql = sql;
    this.#width = width;
    this.#row = `(${Array(width).fill('?').join()})`;
  }

  /** `values` holds the rows one after another. Returns how many rows changed. */
  run(values: Value[]): number {
    let changes = 0;
    this.#inParts(values, (statement, part) => (changes += statement.run(part).changes));
    return changes;
  }

  all<T>(values: Value[]): T[] {
    const found: T[] = [];
    this.#inParts(values, (statement, part) => found.push(...(statement.raw().all(part) as T[])));
    return found;
  }

  #inParts(values: Value[], use: (statement: Statement, part: Value[]) => unknown): void {
    for (let at = 0, rows = MAX_BULK_ROWS; at < values.length; at += rows * this.#width) {
      while (at + rows * this.#width > values.length) rows /= 2;
      let statement = this.#statements.get(rows);
      statement ??= this.#db.prepare(this.#sql.replace('ROWS', Array(rows).fill(this.#row).join()));
      this.#statements.set(rows, statement);
      use(statement, values.slice(at, at + rows * this.#width));
    }
  }
}
