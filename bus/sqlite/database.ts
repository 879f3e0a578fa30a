import Database from 'libsql';
import { Fatal } from '../runtime.ts';

export type Sqlite = Database.Database;
export type Statement = Database.Statement;

export interface DatabaseOptions {
  /** Stamped on a new file. A file with a higher one is refused. */
  format: number;
  /** `CREATE … IF NOT EXISTS` statements. */
  tables: string;
  /** Whether a commit waits for the disk. Without it a power cut may lose the last commits, and corrupts nothing. */
  durable: boolean;
  /** Holds the file's lock until closed. The system frees it when the process dies. */
  exclusive: boolean;
}

export function openDatabase(path: string, { format, tables, durable, exclusive }: DatabaseOptions): Sqlite {
  const db = new Database(path);
  try {
    db.exec(`PRAGMA busy_timeout = ${exclusive ? 1000 : 10_000}`);
    if (exclusive) db.exec('PRAGMA locking_mode = EXCLUSIVE');
    db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = ${durable ? 'FULL' : 'NORMAL'}`);
    const [found] = db.prepare('PRAGMA user_version').raw().get() as [number];
    if (found > format) throw new Fatal(`${path} was written by a newer release of Passdown`);
    db.exec(`BEGIN IMMEDIATE; ${tables}; PRAGMA user_version = ${format}; COMMIT`);
    return db;
  } catch (error) {
    db.close();
    if (error instanceof Fatal) throw error;
    const { code, message } = error as Error & { code?: string };
    throw new Fatal(
      code === 'SQLITE_BUSY' ? `Another Passdown process is using ${path}` : `Cannot open ${path}: ${message}`,
    );
  }
}

/** libsql keeps a file open while any of its statements awaits collection, so the lock is given up by hand. */
export function closeDatabase(db: Sqlite): void {
  try {
    db.exec(
      'PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE; PRAGMA locking_mode = NORMAL; SELECT 1 FROM sqlite_master',
    );
  } catch {
    // Another process has the file open, or the disk is full. The next open recovers the journal.
  }
  db.close();
}

export function transaction<T>(db: Sqlite, work: () => T): T {
  db.exec('BEGIN IMMEDIATE');
  try {
    const result = work();
    db.exec('COMMIT');
    return result;
  } catch (error) {
    if (db.inTransaction) db.exec('ROLLBACK');
    throw error;
  }
}
