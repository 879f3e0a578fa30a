// The tables of log.db. A stream's older records are in `blocks`, and the rest are rows of `records`.
import { LRUCache } from 'lru-cache';
import type { LogRecord } from '../ports.ts';
import { unpackRecords, type Block } from './blocks.ts';
import { DamageAlarm, REMEDY, type OnDamage } from './damage.ts';
import { Bulk, closeDatabase, openDatabase, transaction, type Sqlite, type Statement, type Value } from './database.ts';

/** Format 1 had no blocks. */
const FORMAT = 2;
const TABLES = `
  CREATE TABLE IF NOT EXISTS topics (name TEXT PRIMARY KEY, partitions INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS records (
    stream TEXT NOT NULL, offset INTEGER NOT NULL, time_ms INTEGER NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (stream, offset));
  CREATE TABLE IF NOT EXISTS blocks (
    stream TEXT NOT NULL, end_offset INTEGER NOT NULL, packed BLOB NOT NULL, PRIMARY KEY (stream, end_offset));
  CREATE TABLE IF NOT EXISTS positions (name TEXT, stream TEXT, offset INTEGER NOT NULL, PRIMARY KEY (name, stream))`;

/** Below this, handing a commit to another thread costs more than the commit. */
const SMALL_COMMIT_BYTES = 32 * 1024;
const CACHE_BYTES = 4 * 1024 * 1024;
const WORTH_SHRINKING_PAGES = 4096;

export class LogFile {
  readonly #db: Sqlite;
  readonly #alarm: DamageAlarm;
  readonly #insertRecords: Bulk;
  readonly #insertBlocks: Bulk;
  readonly #statements = new Map<string, Statement>();
  readonly #unpacked = new LRUCache<string, LogRecord[]>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (records) => records.reduce((sum, { value }) => sum + value.length + 100, 0),
  });

  constructor(path: string, onDamage?: OnDamage, keepsFormat = false) {
    this.#alarm = new DamageAlarm(path, REMEDY.log, onDamage);
    this.#db = openDatabase(path, { format: FORMAT, keepsFormat, tables: TABLES, exclusive: true, remedy: REMEDY.log });
    this.#insertRecords = new Bulk(this.#db, 'INSERT INTO records VALUES ROWS', 4);
    this.#insertBlocks = new Bulk(this.#db, 'INSERT INTO blocks VALUES ROWS', 3);
    this.#shrink();
  }

  addTopic(name: string, partitions: number): void {
    this.#statement('INSERT OR IGNORE INTO topics VALUES (?, ?)').run([name, partitions]);
  }

  partitionsOf(topic: string): number | undefined {
    return this.#number('SELECT partitions FROM topics WHERE name = ?', [topic]);
  }

  savePosition(name: string, stream: string, offset: number): void {
    this.#statement('INSERT OR REPLACE INTO positions VALUES (?, ?, ?)').run([name, stream, offset]);
  }

  loadPosition(name: string, stream: string): number {
    return this.#number('SELECT offset FROM positions WHERE name = ? AND stream = ?', [name, stream]) ?? 0;
  }

  end(stream: string): number {
    return this.#number('SELECT max(offset) + 1 FROM records WHERE stream = ?', [stream]) ?? this.packedEnd(stream);
  }

  packedEnd(stream: string): number {
    return this.#number('SELECT max(end_offset) FROM blocks WHERE stream = ?', [stream]) ?? 0;
  }

  /** The stream's records from an offset on, for as long as they are asked for. Each must be in the file. */
  *recordsFrom(stream: string, offset: number): Generator<LogRecord, never> {
    const covering = 'SELECT min(end_offset) FROM blocks WHERE stream = ? AND end_offset > ?';
    for (let end; (end = this.#number(covering, [stream, offset])) !== undefined;) {
      const records = this.#block(stream, end);
      for (; offset < end; offset++) yield records[records.length - (end - offset)] ?? this.#alarm.raise();
    }
    for (; ; offset++) {
      const row = this.#row('SELECT time_ms, value FROM records WHERE stream = ? AND offset = ?', [stream, offset]);
      const [timeMs, value] = (row ?? this.#alarm.raise()) as [number, Buffer];
      yield { offset, timeMs, value: Buffer.from(value) };
    }
  }

  /** One transaction adds the records, and puts the blocks in the place of theirs. It does not wait for the disk. */
  async write(runs: { stream: { name: string }; records: LogRecord[] }[], blocks: Block[]): Promise<void> {
    const values: Value[] = [];
    let bytes = 0;
    for (const { stream, records } of runs) {
      for (const { offset, timeMs, value } of records) {
        values.push(stream.name, offset, timeMs, value);
        bytes += value.length;
      }
    }
    const insert = (): void => {
      this.#insertRecords.run(values);
      this.#insertBlocks.run(blocks.flatMap(({ stream, end, packed }) => [stream, end, packed]));
    };
    // What runs on the commit's thread takes no parameters. Only Passdown's own topics are packed.
    const deletions = blocks.map(
      ({ stream, end }) => `DELETE FROM records WHERE stream = '${stream}' AND offset < ${end}`,
    );
    const finish = blocks.length > 0 ? { last: deletions.join(';') } : { small: bytes < SMALL_COMMIT_BYTES };
    await transaction(this.#db, insert, finish).catch(this.#alarm.rethrow);
  }

  close(): void {
    closeDatabase(this.#db);
  }

  /** New records take the pages that packing frees. A file of format 1 is left with more than they would use for long. */
  #shrink(): void {
    const [free = 0, all = 0] = ['freelist_count', 'page_count'].map((name) => this.#number(`PRAGMA ${name}`, []));
    if (free < Math.max(all / 2, WORTH_SHRINKING_PAGES)) return;
    try {
      this.#db.exec('PRAGMA temp_store = FILE; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
    } catch {
      // There is no room for the copy. The file is as it was, and the next start tries again.
    }
  }

  #block(stream: string, end: number): LogRecord[] {
    const key = `${stream}/${end}`;
    let records = this.#unpacked.get(key);
    if (!records) {
      const row = this.#row('SELECT packed FROM blocks WHERE stream = ? AND end_offset = ?', [stream, end]);
      records = unpackRecords(row?.[0] as Buffer, end) ?? this.#alarm.raise();
      this.#unpacked.set(key, records);
    }
    return records;
  }

  #statement(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.#db.prepare(sql)));
    return statement;
  }

  #row(sql: string, parameters: Value[]): unknown[] | undefined {
    return this.#alarm.around(() => this.#statement(sql).raw().get(parameters)) as unknown[] | undefined;
  }

  #number(sql: string, parameters: Value[]): number | undefined {
    return (this.#row(sql, parameters)?.[0] as number | null | undefined) ?? undefined;
  }
}
