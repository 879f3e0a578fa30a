import type { Commit, Range, Snapshot, Store } from '../ports.ts';
import { closeDatabase, openDatabase, transaction, type Sqlite, type Statement } from './database.ts';

const TABLES = `
  CREATE TABLE IF NOT EXISTS positions (part INTEGER PRIMARY KEY, position INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS marks (part INTEGER, mark TEXT, PRIMARY KEY (part, mark)) WITHOUT ROWID`;

const SCAN = 'SELECT mark FROM marks WHERE part = ? AND mark > ? AND mark < ? ORDER BY mark';
const SQL = {
  position: 'SELECT position FROM positions WHERE part = ?',
  move: 'INSERT OR REPLACE INTO positions VALUES (?, ?)',
  get: 'SELECT value FROM rows WHERE key = ?',
  put: 'INSERT INTO rows VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value',
  drop: 'DELETE FROM rows WHERE key = ?',
  mark: 'INSERT OR IGNORE INTO marks VALUES (?, ?)',
  unmark: 'DELETE FROM marks WHERE part = ? AND mark = ?',
  forward: `${SCAN} LIMIT ?`,
  backward: `${SCAN} DESC LIMIT ?`,
};

/** The store in one file, for one process. It is a cache of the log, so its commits do not wait for the disk. */
export class SqliteStore implements Store {
  readonly #db: Sqlite;
  readonly #sql: Record<keyof typeof SQL, Statement>;
  readonly #listeners = new Set<(notice: string) => void>();

  constructor(path: string) {
    this.#db = openDatabase(path, { format: 1, tables: TABLES, durable: false, exclusive: true });
    const prepare = (sql: string): Statement =>
      sql.startsWith('SELECT') ? this.#db.prepare(sql).raw() : this.#db.prepare(sql);
    const statements = Object.entries(SQL).map(([name, sql]) => [name, prepare(sql)]);
    this.#sql = Object.fromEntries(statements) as Record<keyof typeof SQL, Statement>;
  }

  async read(partition: number, keys: string[]): Promise<Snapshot> {
    const values = keys.map((key) => (this.#sql.get.get([`${partition}/${key}`]) as [string] | undefined)?.[0]);
    return { position: this.#position(partition), values };
  }

  async scan(partition: number, { after, before, limit, reverse }: Range): Promise<string[]> {
    return (this.#sql[reverse ? 'backward' : 'forward'].all([partition, after, before, limit]) as [string][]).flat();
  }

  async commit(partition: number, { from, position, rows, addMarks, removeMarks, notice }: Commit): Promise<boolean> {
    if (this.#position(partition) !== from) return false;
    const { put, drop, mark, unmark, move } = this.#sql;
    transaction(this.#db, () => {
      for (const [key, value] of rows) {
        if (value === null) drop.run([`${partition}/${key}`]);
        else put.run([`${partition}/${key}`, value]);
      }
      for (const removed of removeMarks) unmark.run([partition, removed]);
      for (const added of addMarks) mark.run([partition, added]);
      move.run([partition, position]);
    });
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
    closeDatabase(this.#db);
  }

  #position(partition: number): number {
    return (this.#sql.position.get([partition]) as [number] | undefined)?.[0] ?? 0;
  }
}
