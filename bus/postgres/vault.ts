// The vault's rows in PostgreSQL, for any number of processes. Rows are locked in the order of their names, and a
// scope's before its items'.
import pg from 'pg';
import type { ContentAddress } from '../../core/vault/pointers.ts';
import { Fatal } from '../runtime.ts';
import type { Scope, ScopeState, Vault } from '../vault/port.ts';
import {
  KIND,
  type Found,
  type Header,
  type Item,
  type Rewrapped,
  type ScopePart,
  type ScopeWrite,
  type VaultStorage,
  type VaultTarget,
} from '../vault/storage.ts';
import type { PostgresConnection } from './connection.ts';

const FORMAT = 1;
const UNDEFINED_TABLE = '42P01';
/** Long jobs are done in statements of this many rows. */
const STEP_ROWS = 1000;

// `@` stands for the schema. No statistics are kept of keys and contents, because statistics hold sample values.
const TABLES = `
  CREATE TABLE IF NOT EXISTS @.header (
    one boolean PRIMARY KEY DEFAULT true CHECK (one), format integer NOT NULL, installation text NOT NULL,
    hash_key bytea NOT NULL, retiring text);
  CREATE TABLE IF NOT EXISTS @.scopes (
    scope text COLLATE "C" PRIMARY KEY, task_id text NOT NULL, partition integer NOT NULL,
    written_ms bigint NOT NULL, key bytea) WITH (fillfactor = 80);
  CREATE INDEX IF NOT EXISTS kept ON @.scopes (partition, scope) WHERE key IS NOT NULL;
  CREATE TABLE IF NOT EXISTS @.items (
    scope text COLLATE "C", digest text COLLATE "C", kind smallint NOT NULL, count smallint NOT NULL, unlogged_ms bigint,
    bytes bytea NOT NULL, PRIMARY KEY (scope, digest));
  CREATE INDEX IF NOT EXISTS unlogged ON @.items (unlogged_ms) WHERE unlogged_ms IS NOT NULL;
  CREATE TABLE IF NOT EXISTS @.subjects (scope text COLLATE "C", subject text COLLATE "C", PRIMARY KEY (scope, subject));
  CREATE INDEX IF NOT EXISTS about ON @.subjects (subject);
  CREATE TABLE IF NOT EXISTS @.progress (partition integer PRIMARY KEY, progress text NOT NULL);
  ALTER TABLE @.scopes ALTER key SET STATISTICS 0;
  ALTER TABLE @.items ALTER bytes SET STATISTICS 0, ALTER bytes SET STORAGE EXTERNAL`;

// The scope's row is locked by the upsert, so an erasure comes wholly before the write or wholly after it.
// The items' bytes travel as one binary value, because an array of them would be sent as hex.
const WRITE = `
  WITH written AS (
    INSERT INTO @.scopes AS old
    SELECT scope, task_id, partition, $1::bigint, key
    FROM unnest($3::text[], $4::text[], $5::integer[], $6::bytea[]) AS new (scope, task_id, partition, key)
    WHERE EXISTS (SELECT FROM @.header WHERE hash_key = $2) ORDER BY scope COLLATE "C"
    ON CONFLICT (scope) DO UPDATE SET written_ms = excluded.written_ms WHERE old.key = excluded.key
    RETURNING scope
  ), items AS (
    INSERT INTO @.items AS old
    SELECT scope, digest, kind, count, $1::bigint, substring($7::bytea FROM start + 1 FOR length)
    FROM unnest($8::text[], $9::text[], $10::smallint[], $11::smallint[], $12::integer[], $13::integer[])
      AS new (scope, digest, kind, count, start, length)
    WHERE scope IN (SELECT scope FROM written) ORDER BY scope COLLATE "C", digest COLLATE "C"
    ON CONFLICT (scope, digest) DO UPDATE SET unlogged_ms = excluded.unlogged_ms WHERE old.unlogged_ms IS NOT NULL
  ), subjects AS (
    INSERT INTO @.subjects SELECT * FROM unnest($14::text[], $15::text[]) AS new (scope, subject)
    WHERE scope IN (SELECT scope FROM written) ON CONFLICT DO NOTHING
  ) SELECT scope FROM written`;

const LOAD = `
  WITH scopes AS (
    INSERT INTO @.scopes SELECT * FROM unnest($1::text[], $2::text[], $3::integer[], $4::bigint[], $5::bytea[])
    ON CONFLICT DO NOTHING
  ), items AS (
    INSERT INTO @.items SELECT scope, digest, kind, count, unlogged_ms, substring($6::bytea FROM start + 1 FOR length)
    FROM unnest($7::text[], $8::text[], $9::smallint[], $10::smallint[], $11::bigint[], $12::integer[], $13::integer[])
      AS new (scope, digest, kind, count, unlogged_ms, start, length)
    ON CONFLICT DO NOTHING
  ) INSERT INTO @.subjects SELECT * FROM unnest($14::text[], $15::text[]) ON CONFLICT DO NOTHING`;

/** Locks the items whose scopes and digests are the first two parameters. */
const ADDRESSED = `
  SELECT item.scope, item.digest, unlogged_ms FROM unnest($1::text[], $2::text[]) AS address (scope, digest),
  LATERAL (SELECT * FROM @.items WHERE scope = address.scope AND digest = address.digest FOR UPDATE) AS item`;

const REMARK = `
  UPDATE @.items AS item SET unlogged_ms = $3::bigint FROM addressed
  WHERE (item.scope, item.digest) = (addressed.scope, addressed.digest) AND addressed.unlogged_ms IS NOT NULL`;

function columnsOf<Row extends object>(rows: Row[], ...names: (keyof Row)[]): unknown[][] {
  return names.map((name) => rows.map((row) => row[name]));
}

function inLockOrder(addresses: ContentAddress[]): unknown[][] {
  const sorted = addresses.toSorted((a, b) => (a.scope + a.digest < b.scope + b.digest ? -1 : 1));
  return columnsOf(sorted, 'scope', 'digest');
}

/** A task's id may hold a NUL, which PostgreSQL's text cannot. */
function scopeRows(scopes: Scope[]): unknown[][] {
  const rows = scopes.map(({ scope, task_id, partition }) => ({ scope, task_id: JSON.stringify(task_id), partition }));
  return columnsOf(rows, 'scope', 'task_id', 'partition');
}

/** Each item with its scope, and its place among all the items' bytes. */
function itemRows<Own extends Item>(
  scopes: { scope: string; items: Own[] }[],
): (Own & { scope: string; start: number; length: number })[] {
  let end = 0;
  return scopes.flatMap(({ scope, items }) =>
    items.map((item) => {
      const { length } = item.bytes;
      return { scope, start: (end += length) - length, length, ...item, count: item.count ?? 1 };
    }),
  );
}

function subjectRows(scopes: { scope: string; subjects: string[] }[]): unknown[][] {
  const rows = scopes.flatMap(({ scope, subjects }) => subjects.map((subject) => ({ scope, subject })));
  return columnsOf(rows, 'scope', 'subject');
}

function withTaskId<Row extends Scope>(row: Row): Row {
  return { ...row, task_id: JSON.parse(row.task_id) as string };
}

export class PostgresVault implements VaultStorage, VaultTarget {
  readonly exists = true;
  readonly #connection: PostgresConnection;
  readonly #schema: string;

  constructor(connection: PostgresConnection, schema: string) {
    this.#connection = connection;
    this.#schema = schema;
  }

  async header(): Promise<Header | undefined> {
    const [row] = await this.#query<Header & { format: number }>(
      'SELECT format, installation, hash_key AS "hashKey", retiring FROM @.header',
    ).catch((error: Error) => {
      if ((error.cause as pg.DatabaseError | undefined)?.code === UNDEFINED_TABLE) return [];
      throw error;
    });
    if (row && row.format > FORMAT) throw new Fatal('The vault was written by a newer release of Passdown');
    return row;
  }

  async createHeader({ installation, hashKey }: Header): Promise<void> {
    // Asking for a schema that is there would need a right that its owner may lack.
    const schemas = await this.#query('SELECT FROM pg_namespace WHERE nspname = $1::name', [this.#schema]);
    // Statements that are sent together are one transaction, and take no parameters.
    await this.#query(`
      SELECT pg_advisory_xact_lock(hashtext('passdown vault'));
      ${schemas.length === 0 ? 'CREATE SCHEMA IF NOT EXISTS @;' : ''} ${TABLES};
      INSERT INTO @.header VALUES (true, ${FORMAT}, ${pg.escapeLiteral(installation)},
        decode('${hashKey.toString('hex')}', 'hex')) ON CONFLICT DO NOTHING`);
  }

  async replaceHeader(from: Header, { hashKey, retiring }: Header): Promise<void> {
    await this.#query('UPDATE @.header SET hash_key = $1, retiring = $2 WHERE hash_key = $3', [
      ...[hashKey, retiring, from.hashKey],
    ]);
    // This waits for the writes in flight. A later one gets its lock on the table before it reads the header.
    await this.#query("SET LOCAL lock_timeout = '2s'; LOCK TABLE @.scopes IN SHARE MODE");
  }

  async write(writes: ScopeWrite[], header: Header, nowMs: number): Promise<Set<string>> {
    const items = itemRows(writes);
    const values = [
      ...[nowMs, header.hashKey, ...scopeRows(writes), ...columnsOf(writes, 'key')],
      Buffer.concat(items.map(({ bytes }) => bytes)),
      ...columnsOf(items, 'scope', 'digest', 'kind', 'count', 'start', 'length'),
      ...subjectRows(writes),
    ];
    const rows = await this.#query<{ scope: string }>(WRITE, values, { prepared: true });
    return new Set(rows.map(({ scope }) => scope));
  }

  async load(parts: ScopePart[]): Promise<void> {
    const items = itemRows(parts);
    await this.#query(LOAD, [
      ...[...scopeRows(parts), ...columnsOf(parts, 'writtenMs', 'key')],
      Buffer.concat(items.map(({ bytes }) => bytes)),
      ...columnsOf(items, 'scope', 'digest', 'kind', 'count', 'unloggedMs', 'start', 'length'),
      ...subjectRows(parts),
    ]);
  }

  async read(addresses: ContentAddress[]): Promise<Found[]> {
    const rows = await this.#query<{ known: boolean | null; key: Buffer | null; bytes: Buffer | null }>(
      `SELECT known, key, (SELECT bytes FROM @.items WHERE scope = address.scope AND digest = address.digest)
       FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS address (scope, digest, place)
       LEFT JOIN LATERAL (SELECT true AS known, key FROM @.scopes WHERE scope = address.scope LIMIT 1) AS own ON true
       ORDER BY place`,
      columnsOf(addresses, 'scope', 'digest'),
    );
    return rows.map(({ known, key, bytes }) => ({ key: known ? key : undefined, bytes: bytes ?? undefined }));
  }

  async renew(addresses: ContentAddress[], nowMs: number): Promise<number> {
    const sql = `WITH addressed AS (${ADDRESSED}), renewed AS (${REMARK}) SELECT FROM addressed`;
    return (await this.#query(sql, [...inLockOrder(addresses), nowMs])).length;
  }

  /** The key goes first. From then on nothing can be read or written, and the rest can be deleted in steps. */
  async erase(scopes: Scope[], nowMs: number): Promise<void> {
    await this.#query(
      `INSERT INTO @.scopes SELECT *, $4::bigint FROM unnest($1::text[], $2::text[], $3::integer[]) AS new (scope)
       ORDER BY scope COLLATE "C" ON CONFLICT (scope) DO UPDATE SET key = NULL`,
      [...scopeRows(scopes), nowMs],
    );
    const names = columnsOf(scopes, 'scope');
    const some = `DELETE FROM @.items WHERE (scope, digest) IN (SELECT scope, digest FROM @.items WHERE scope = ANY($1)
      ORDER BY scope, digest LIMIT ${STEP_ROWS} FOR UPDATE) RETURNING kind`;
    while ((await this.#query(some, names)).length > 0);
    await this.#query('DELETE FROM @.subjects WHERE scope = ANY($1)', names);
  }

  async advance(partition: number, progress: string, logged: ContentAddress[]): Promise<void> {
    await this.#query(
      `WITH addressed AS (${ADDRESSED}), marked AS (${REMARK})
       INSERT INTO @.progress VALUES ($4, $5) ON CONFLICT (partition) DO UPDATE SET progress = excluded.progress`,
      [...inLockOrder(logged), null, partition, progress],
    );
  }

  async progress(partition: number): Promise<string | undefined> {
    const sql = 'SELECT progress FROM @.progress WHERE partition = $1';
    return (await this.#query<{ progress: string }>(sql, [partition]))[0]?.progress;
  }

  async sweep(partition: number, beforeMs: number): Promise<number> {
    for (let swept = 0; ;) {
      const rows = await this.#query<{ kind: number }>(
        `DELETE FROM @.items WHERE (scope, digest) IN (SELECT scope, digest FROM @.items JOIN @.scopes USING (scope)
         WHERE unlogged_ms < $1 AND partition = $2 LIMIT ${STEP_ROWS} FOR UPDATE OF items SKIP LOCKED) RETURNING kind`,
        [beforeMs, partition],
      );
      swept += rows.filter(({ kind }) => kind !== KIND.chunk).length;
      if (rows.length < STEP_ROWS) return swept;
    }
  }

  async scope(scope: string): Promise<ScopeState | undefined> {
    const rows = await this.#query<ScopeState>(
      `SELECT scope, task_id, partition, written_ms::float8 AS "writtenMs", subjects, "values", attachments,
         key IS NULL AND items = 0 AND subjects = '{}' AS erased
       FROM @.scopes, (SELECT array(SELECT subject FROM @.subjects WHERE scope = $1 ORDER BY 1)) AS about (subjects),
         (SELECT count(*) AS items, coalesce(sum(count) FILTER (WHERE kind = ${KIND.value}), 0)::integer AS "values",
            count(*) FILTER (WHERE kind = ${KIND.attachment})::integer AS attachments
          FROM @.items WHERE scope = $1) AS held
       WHERE scope = $1`,
      [scope],
    );
    return rows.map(withTaskId)[0];
  }

  async scopesAbout(subject: string): Promise<Scope[]> {
    const sql = 'SELECT scope, task_id, partition FROM @.subjects JOIN @.scopes USING (scope) WHERE subject = $1';
    return (await this.#query<Scope>(`${sql} ORDER BY scope`, [subject])).map(withTaskId);
  }

  async scopesIdle(
    partition: number,
    { beforeMs, after = '', limit }: Parameters<Vault['scopesIdle']>[1],
  ): Promise<Scope[]> {
    const rows = await this.#query<Scope>(
      `SELECT scope, task_id, partition FROM @.scopes
       WHERE partition = $1 AND scope > $2 AND key IS NOT NULL AND written_ms < $3 ORDER BY scope LIMIT $4`,
      [partition, after, beforeMs, limit],
    );
    return rows.map(withTaskId);
  }

  keysAfter(scope: string, limit: number): Promise<{ scope: string; key: Buffer }[]> {
    const sql = 'SELECT scope, key FROM @.scopes WHERE scope > $1 AND key IS NOT NULL ORDER BY scope LIMIT $2';
    return this.#query(sql, [scope, limit]);
  }

  async rewrap(keys: Rewrapped[]): Promise<void> {
    await this.#query(
      `WITH locked AS (SELECT scope FROM @.scopes WHERE scope = ANY($1) ORDER BY scope FOR UPDATE)
       UPDATE @.scopes AS old SET key = next FROM unnest($1::text[], $2::bytea[], $3::bytea[]) AS new (scope, key, next)
       WHERE old.scope = new.scope AND old.key = new.key AND old.scope IN (SELECT scope FROM locked)`,
      columnsOf(keys, 'scope', 'from', 'to'),
    );
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  #query<Row extends object>(text: string, values?: unknown[], options?: { prepared: boolean }): Promise<Row[]> {
    return this.#connection.query(text.replaceAll('@', pg.escapeIdentifier(this.#schema)), values, options);
  }
}
