import type { ContentAddress } from '../../core/vault/pointers.ts';
import { WRAPPED_KEY_BYTES } from '../vault/keyring.ts';
import type { Scope, ScopeState, Vault } from '../vault/port.ts';
import {
  KIND,
  type Found,
  type Header,
  type Rewrapped,
  type ScopePart,
  type ScopeWrite,
  type VaultSource,
  type VaultStorage,
} from '../vault/storage.ts';
import { Bulk, type Value } from './database.ts';
import { partsAfter, type DumpPlace } from './vault-dump.ts';
import { VaultFile } from './vault-file.ts';
import { bufferOf, scopeFrom } from './vault-rows.ts';

// When SQLite moves rows between pages it can leave copies behind, even with secure_delete. So a row of `scopes` is
// never deleted and never changes its size: it stays where it was appended, and erasing overwrites the key's one copy.
const TABLES = `
  CREATE TABLE IF NOT EXISTS header (
    one INTEGER PRIMARY KEY, installation TEXT NOT NULL, hash_key BLOB NOT NULL, retiring TEXT);
  CREATE TABLE IF NOT EXISTS scopes (
    id INTEGER PRIMARY KEY, scope TEXT NOT NULL UNIQUE, task_id TEXT NOT NULL, part INTEGER NOT NULL,
    written_ms INTEGER NOT NULL, key BLOB NOT NULL, erased INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS items (
    scope_id INTEGER NOT NULL, digest TEXT NOT NULL, kind INTEGER NOT NULL, count INTEGER NOT NULL, unlogged_ms INTEGER,
    bytes BLOB NOT NULL, UNIQUE (scope_id, digest));
  CREATE INDEX IF NOT EXISTS unlogged ON items (unlogged_ms) WHERE unlogged_ms IS NOT NULL;
  CREATE TABLE IF NOT EXISTS subjects (
    scope_id INTEGER NOT NULL, subject TEXT NOT NULL, PRIMARY KEY (scope_id, subject)) WITHOUT ROWID;
  CREATE INDEX IF NOT EXISTS about ON subjects (subject);
  CREATE TABLE IF NOT EXISTS progress (part INTEGER PRIMARY KEY, progress TEXT NOT NULL)`;

/** Rows that begin with a scope's name. */
const OF_SCOPES = '(VALUES ROWS) CROSS JOIN scopes ON scope = column1';
const ADDRESSED = `SELECT items.rowid FROM ${OF_SCOPES} CROSS JOIN items ON scope_id = id AND digest = column2`;

const SMALL_COMMIT_BYTES = 32 * 1024;
/** Long jobs are done in steps of this many rows, between which other calls run. */
const SWEEP_ROWS = 200;
const SCAN_ROWS = 5000;

/** For `Finish.last`, which cannot bind values. */
const literal = (text: string): string => `'${text.replaceAll("'", "''")}'`;

function flat(addresses: ContentAddress[]): string[] {
  return addresses.flatMap(({ scope, digest }) => [scope, digest]);
}

/** The vault's rows in one file, for one process. */
export class SqliteVault implements VaultStorage, VaultSource {
  readonly #file: VaultFile;
  readonly #bulks = new Map<string, Bulk>();

  constructor(path: string, onFatal: (error: unknown) => void) {
    this.#file = new VaultFile(path, TABLES, onFatal);
  }

  get exists(): boolean {
    return this.#file.exists;
  }

  header(): Promise<Header | undefined> {
    return this.#file.inTurn(() => {
      const [row] = this.#all<[string, ArrayBuffer, string | null]>(
        'SELECT installation, hash_key, retiring FROM header',
      );
      return row && { installation: row[0], hashKey: bufferOf(row[1]), retiring: row[2] };
    });
  }

  async createHeader({ installation, hashKey }: Header): Promise<void> {
    await this.#file.commit(() =>
      this.#run('INSERT OR IGNORE INTO header VALUES (1, ?, ?, NULL)', installation, hashKey),
    );
    await this.#file.sync();
  }

  async replaceHeader(from: Header, { hashKey, retiring }: Header): Promise<void> {
    await this.#file.overwrite(() =>
      this.#run('UPDATE header SET hash_key = ?, retiring = ? WHERE hash_key = ?', hashKey, retiring, from.hashKey),
    );
  }

  async write(writes: ScopeWrite[], header: Header, nowMs: number): Promise<Set<string>> {
    let written: ScopeWrite[] = [];
    const bytes = writes.flatMap(({ items }) => items).reduce((sum, item) => sum + item.bytes.length, 0);
    const insert = (): void => {
      written = this.#takeScopes(writes, header, nowMs);
      const items: Value[] = [];
      const subjects: Value[] = [];
      for (const write of written) {
        const { scope } = write;
        for (const { digest, kind, count = 1, bytes } of write.items)
          items.push(scope, digest, kind, count, nowMs, bytes);
        for (const subject of write.subjects) subjects.push(scope, subject);
      }
      this.#bulk(
        `INSERT INTO items SELECT id, column2, column3, column4, column5, column6 FROM ${OF_SCOPES} WHERE true
         ON CONFLICT (scope_id, digest) DO UPDATE SET unlogged_ms = excluded.unlogged_ms WHERE unlogged_ms IS NOT NULL`,
        6,
      ).run(items);
      this.#bulk(`INSERT OR IGNORE INTO subjects SELECT id, column2 FROM ${OF_SCOPES}`, 2).run(subjects);
    };
    await this.#file.commit(insert, { small: bytes < SMALL_COMMIT_BYTES });
    await this.#file.sync();
    return new Set(written.map(({ scope }) => scope));
  }

  /** Makes or touches the scopes' rows. Gives the writes whose key is their scope's. */
  #takeScopes(writes: ScopeWrite[], { hashKey }: Header, nowMs: number): ScopeWrite[] {
    if (this.#bulk('SELECT 1 FROM header WHERE hash_key IN (VALUES ROWS)', 1).all([hashKey]).length === 0) return [];
    const taken = this.#bulk(
      `INSERT INTO scopes (scope, task_id, part, written_ms, key, erased) VALUES ROWS
       ON CONFLICT (scope) DO UPDATE SET written_ms = excluded.written_ms WHERE key = excluded.key`,
      6,
    ).run(writes.flatMap(({ scope, task_id, partition, key }) => [scope, task_id, partition, nowMs, key, 0]));
    if (taken === writes.length) return writes;
    const matching = this.#bulk(`SELECT scope FROM ${OF_SCOPES} AND key = column2`, 2);
    const scopes = new Set(matching.all<[string]>(writes.flatMap(({ scope, key }) => [scope, key])).flat());
    return writes.filter(({ scope }) => scopes.has(scope));
  }

  read(addresses: ContentAddress[]): Promise<Found[]> {
    return this.#file.inTurn(() => {
      const found: Found[] = addresses.map(() => ({ key: undefined, bytes: undefined }));
      const rows = this.#bulk(
        `SELECT column3, erased, key, bytes FROM ${OF_SCOPES}
         LEFT JOIN items ON scope_id = id AND digest = column2`,
        3,
      ).all<[number, number, ArrayBuffer, ArrayBuffer | null]>(
        addresses.flatMap(({ scope, digest }, index) => [scope, digest, index]),
      );
      for (const [index, erased, key, bytes] of rows)
        found[index] = { key: erased ? null : bufferOf(key), bytes: bytes ? bufferOf(bytes) : undefined };
      return found;
    });
  }

  async renew(addresses: ContentAddress[], nowMs: number): Promise<number> {
    let rows: number[] = [];
    await this.#file.commit(() => {
      rows = this.#bulk(ADDRESSED, 2).all<[number]>(flat(addresses)).flat();
      this.#run(
        'UPDATE items SET unlogged_ms = ? WHERE rowid IN (SELECT value FROM json_each(?)) AND unlogged_ms IS NOT NULL',
        nowMs,
        JSON.stringify(rows),
      );
    });
    await this.#file.sync();
    return rows.length;
  }

  async erase(scopes: Scope[], nowMs: number): Promise<void> {
    const noKey = Buffer.alloc(WRAPPED_KEY_BYTES);
    await this.#file.overwrite(() => {
      const ids = this.#bulk(
        `INSERT INTO scopes (scope, task_id, part, written_ms, key, erased) VALUES ROWS
         ON CONFLICT (scope) DO UPDATE SET key = excluded.key, erased = 1 RETURNING id`,
        6,
      ).all<[number]>(scopes.flatMap(({ scope, task_id, partition }) => [scope, task_id, partition, nowMs, noKey, 1]));
      for (const table of ['items', 'subjects'])
        this.#bulk(`DELETE FROM ${table} WHERE scope_id IN (VALUES ROWS)`, 1).run(ids.flat());
    });
  }

  /** Needs no sync: if a power cut loses it, the progress is lost with it, and the same is settled again. */
  advance(partition: number, progress: string, logged: ContentAddress[]): Promise<void> {
    const rows = logged.map(({ scope, digest }) => `(${literal(scope)}, ${literal(digest)})`).join();
    const marks = `UPDATE items SET unlogged_ms = NULL WHERE rowid IN (${ADDRESSED} AND unlogged_ms NOT NULL)`;
    const save = (): void =>
      void this.#bulk('INSERT OR REPLACE INTO progress VALUES ROWS', 2).run([partition, progress]);
    return this.#file.commit(save, { last: rows ? marks.replace('ROWS', () => rows) : undefined });
  }

  progress(partition: number): Promise<string | undefined> {
    return this.#file.inTurn(
      () => this.#all<[string]>('SELECT progress FROM progress WHERE part = ?', partition)[0]?.[0],
    );
  }

  async sweep(partition: number, beforeMs: number): Promise<number> {
    let swept = 0;
    for (let kinds: [number][] | undefined; kinds === undefined || kinds.length === SWEEP_ROWS;) {
      await this.#file.commit(() => {
        kinds = this.#all(
          `DELETE FROM items WHERE rowid IN (SELECT items.rowid FROM items CROSS JOIN scopes ON id = scope_id
           WHERE unlogged_ms < ? AND part = ? LIMIT ${SWEEP_ROWS}) RETURNING kind`,
          beforeMs,
          partition,
        );
        swept += kinds.filter(([kind]) => kind !== KIND.chunk).length;
      });
    }
    return swept;
  }

  scope(name: string): Promise<ScopeState | undefined> {
    return this.#file.inTurn(() => {
      const [row] = this.#all<[string, string, number, number, number, number]>(
        'SELECT scope, task_id, part, id, erased, written_ms FROM scopes WHERE scope = ?',
        name,
      );
      if (!row) return undefined;
      const [, , , id, erased, writtenMs] = row;
      const counts = new Map(
        this.#all<[number, number]>('SELECT kind, sum(count) FROM items WHERE scope_id = ? GROUP BY kind', id),
      );
      return {
        ...scopeFrom(row),
        erased: erased === 1,
        subjects: this.#all<[string]>('SELECT subject FROM subjects WHERE scope_id = ? ORDER BY subject', id).flat(),
        values: counts.get(KIND.value) ?? 0,
        attachments: counts.get(KIND.attachment) ?? 0,
        writtenMs,
      };
    });
  }

  scopesAbout(subject: string): Promise<Scope[]> {
    const sql = 'SELECT scope, task_id, part FROM subjects JOIN scopes ON id = scope_id WHERE subject = ? ORDER BY 1';
    return this.#file.inTurn(() => this.#all<[string, string, number]>(sql, subject).map(scopeFrom));
  }

  async scopesIdle(partition: number, query: Parameters<Vault['scopesIdle']>[1]): Promise<Scope[]> {
    const idle: Scope[] = [];
    for (let after: string | null = query.after ?? ''; after !== null && idle.length < query.limit;) {
      const from: string = after;
      await new Promise(setImmediate);
      after = await this.#file.inTurn(() => {
        const [[last]] = this.#all(
          `SELECT max(scope) FROM (SELECT scope FROM scopes WHERE scope > ? ORDER BY scope LIMIT ${SCAN_ROWS})`,
          from,
        ) as [[string | null]];
        const rows = this.#all<[string, string, number]>(
          `SELECT scope, task_id, part FROM scopes
           WHERE scope > ? AND scope <= ? AND part = ? AND written_ms < ? AND NOT erased ORDER BY scope LIMIT ?`,
          ...[from, last, partition, query.beforeMs, query.limit - idle.length],
        );
        idle.push(...rows.map(scopeFrom));
        return last;
      });
    }
    return idle;
  }

  keysAfter(after: string, limit: number): Promise<{ scope: string; key: Buffer }[]> {
    const sql = 'SELECT scope, key FROM scopes WHERE scope > ? AND NOT erased ORDER BY scope LIMIT ?';
    return this.#file.inTurn(() =>
      this.#all<[string, ArrayBuffer]>(sql, after, limit).map(([scope, key]) => ({ scope, key: bufferOf(key) })),
    );
  }

  rewrap(keys: Rewrapped[]): Promise<void> {
    const sql = 'UPDATE scopes SET key = column3 FROM (VALUES ROWS) WHERE scope = column1 AND key = column2';
    return this.#file.commit(() => this.#bulk(sql, 3).run(keys.flatMap(({ scope, from, to }) => [scope, from, to])));
  }

  async *dump(): AsyncGenerator<ScopePart[]> {
    for (let after: DumpPlace | undefined = [0, '']; after;) {
      const from: DumpPlace = after;
      const { parts, last } = await this.#file.inTurn(() => partsAfter(this.#file.db, from));
      if (last) yield parts;
      after = last;
    }
  }

  close(): Promise<void> {
    return this.#file.close();
  }

  #bulk(sql: string, width: number): Bulk {
    let bulk = this.#bulks.get(sql);
    if (!bulk) this.#bulks.set(sql, (bulk = new Bulk(this.#file.db, sql, width)));
    return bulk;
  }

  #all<T>(sql: string, ...values: Value[]): T[] {
    return this.#file.db.prepare(sql).raw().all(values) as T[];
  }

  #run(sql: string, ...values: Value[]): void {
    this.#file.db.prepare(sql).run(values);
  }
}
