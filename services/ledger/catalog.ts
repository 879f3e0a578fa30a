// The ledger's database: each shard's compressed records, how far it is durable, and where each task's records are.
import { closeSync, fdatasync, fdatasyncSync, openSync, realpathSync } from 'node:fs';
import { promisify } from 'node:util';
import type { Progress } from '../../bus/log/events-reader.ts';
import { Fatal } from '../../bus/runtime.ts';
import { DamageAlarm, REMEDY, type OnDamage } from '../../bus/sqlite/damage.ts';
import {
  Bulk,
  closeDatabase,
  openDatabase,
  transaction,
  type Sqlite,
  type Statement,
} from '../../bus/sqlite/database.ts';
import type { ChainEnd, Span } from '../../core/proofs/chain.ts';
import { isIntact, type Block } from './blocks.ts';

/**
 * `heads` is format 1's, and is copied once. A ledger of that format which is still running on the folder goes on
 * moving it, and writes no blocks.
 */
const TABLES = `
  CREATE TABLE IF NOT EXISTS heads (shard INTEGER PRIMARY KEY, position INTEGER NOT NULL, head TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS block_heads AS SELECT * FROM heads;
  CREATE UNIQUE INDEX IF NOT EXISTS block_heads_by_shard ON block_heads (shard);
  CREATE TABLE IF NOT EXISTS blocks (
    shard INTEGER, number INTEGER, length INTEGER NOT NULL, checksum INTEGER NOT NULL, packed BLOB NOT NULL,
    PRIMARY KEY (shard, number));
  CREATE TABLE IF NOT EXISTS spans (
    task_id TEXT, seq INTEGER, start INTEGER NOT NULL, length INTEGER NOT NULL, PRIMARY KEY (task_id, seq)) WITHOUT ROWID`;

/** Spans are lined up in memory as JSON, and the commit's thread reads them and finds their places in the file. */
const PUT_IN_PLACE = `
  INSERT OR IGNORE INTO spans
  SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM new_spans, json_each(list);
  DELETE FROM new_spans`;

const sync = promisify(fdatasync);

export interface ShardHead extends ChainEnd {
  installation: string;
  progress: Progress;
}

export interface Change {
  head?: ShardHead;
  spans?: Span[];
  blocks: Block[];
}

/** Reads every block of a catalog. One of format 1 has none. */
export function hasIntactBlocks(db: Sqlite): boolean {
  if (!db.prepare("SELECT 1 FROM sqlite_master WHERE name = 'blocks'").get()) return true;
  for (const row of db.prepare('SELECT checksum, packed FROM blocks').raw().iterate()) {
    const [checksum, packed] = row as [number, Buffer];
    if (!isIntact({ checksum, packed: Buffer.from(packed) })) return false;
  }
  return true;
}

export class Catalog {
  readonly #db: Sqlite;
  readonly #journal: number;
  readonly #addSpans: Statement;
  readonly #putBlocks: Bulk;
  readonly #moveHead: Statement;
  readonly #selectBlock: Statement;
  readonly #headsAtOpen: Map<number, string>;
  readonly #queued: [shard: number, Change][] = [];
  #nextCommit: Promise<void> | undefined;
  #lastCommit: Promise<unknown> = Promise.resolve();
  #failedSync: Fatal | undefined;

  readonly alarm: DamageAlarm;

  constructor(path: string, onDamage?: OnDamage) {
    this.alarm = new DamageAlarm(path, REMEDY.catalog, onDamage);
    this.#db = openDatabase(path, { format: 2, tables: TABLES, exclusive: false, remedy: REMEDY.catalog });
    this.#db.exec('CREATE TEMP TABLE new_spans (list TEXT)');
    this.#addSpans = this.#db.prepare('INSERT INTO new_spans VALUES (?)');
    this.#putBlocks = new Bulk(
      this.#db,
      `INSERT INTO blocks VALUES ROWS ON CONFLICT (shard, number) DO UPDATE
       SET length = excluded.length, checksum = excluded.checksum, packed = excluded.packed WHERE excluded.length > length`,
      5,
    );
    this.#moveHead = this.#db.prepare(`
      INSERT INTO block_heads VALUES (?, ?, ?) ON CONFLICT (shard) DO UPDATE
      SET position = excluded.position, head = excluded.head WHERE excluded.position > position`);
    this.#selectBlock = this.#db
      .prepare('SELECT length, checksum, packed FROM blocks WHERE shard = ? AND number = ?')
      .raw();
    const heads = this.alarm.around(() => this.#db.prepare('SELECT shard, head FROM block_heads').raw().all());
    this.#headsAtOpen = new Map(heads as [number, string][]);
    this.#journal = openSync(`${realpathSync(path)}-wal`, 'r+');
    // Another process may have committed these heads, and not synced them.
    fdatasyncSync(this.#journal);
  }

  /** How far the shard was durable when the file was opened. */
  head(shard: number): ShardHead | undefined {
    const text = this.#headsAtOpen.get(shard);
    return text === undefined ? undefined : (JSON.parse(text) as ShardHead);
  }

  /**
   * Resolves once the change is on the disk. Changes that wait together share a commit and a sync. A head only moves
   * forward and a block only grows, so two writers that overlap cannot undo each other.
   */
  commit(shard: number, change: Change): Promise<void> {
    this.#queued.push([shard, change]);
    if (!this.#nextCommit) {
      this.#nextCommit = this.#lastCommit.then(() => this.#commitQueued());
      this.#lastCommit = this.#nextCommit.catch(() => {});
    }
    return this.#nextCommit;
  }

  block(shard: number, number: number): Block | undefined {
    const row = this.alarm.around(() => this.#selectBlock.get([shard, number])) as [number, number, Buffer] | undefined;
    return row && { number, length: row[0], checksum: row[1], packed: Buffer.from(row[2]) };
  }

  /** A shard's blocks have no gap. Those before the first are still in format 1's plain file. */
  firstBlock(shard: number): number | undefined {
    const sql = 'SELECT min(number) FROM blocks WHERE shard = ?';
    const [first] = this.alarm.around(() => this.#db.prepare(sql).raw().get([shard])) as [number | null];
    return first ?? undefined;
  }

  spansOf(taskId: string, fromSeq: number, limit: number): Span[] {
    const sql = 'SELECT task_id, seq, start, length FROM spans WHERE task_id = ? AND seq >= ? ORDER BY seq LIMIT ?';
    return this.alarm.around(() => this.#db.prepare(sql).all([taskId, fromSeq, limit])) as Span[];
  }

  async close(): Promise<void> {
    await this.#lastCommit;
    closeSync(this.#journal);
    closeDatabase(this.#db);
  }

  async #commitQueued(): Promise<void> {
    const changes = this.#queued.splice(0);
    this.#nextCommit = undefined;
    const write = (): void => {
      for (const [shard, { head, spans = [], blocks }] of changes) {
        this.#putBlocks.run(
          blocks.flatMap(({ number, length, checksum, packed }) => [shard, number, length, checksum, packed]),
        );
        this.#addSpans.run([
          JSON.stringify(spans.map(({ task_id, seq, start, length }) => [task_id, seq, start, length])),
        ]);
        if (head) this.#moveHead.run([shard, head.progress.position, JSON.stringify(head)]);
      }
    };
    await transaction(this.#db, write, { last: PUT_IN_PLACE }).catch(this.alarm.rethrow);
    // After a failed sync nobody knows what is on the disk, and a second one that succeeds would prove nothing.
    await sync(this.#journal).catch(({ message }: Error) => {
      this.#failedSync = new Fatal(`The ledger cannot be synced to the disk: ${message}`);
    });
    if (this.#failedSync) throw this.#failedSync;
  }
}
