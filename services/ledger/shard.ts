// One shard: a hash chain and a Merkle tree over the winning events of one partition.
import type { Bus } from '../../bus/bus.ts';
import { leading } from '../../bus/log/batches.ts';
import { EventsReader, START } from '../../bus/log/events-reader.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import type { LogRecord } from '../../bus/ports.ts';
import { Fatal, retryForever, sleep } from '../../bus/runtime.ts';
import { readDecisionBytes } from '../../core/engine/winners.ts';
import { Chain, type Extension } from '../../core/proofs/chain.ts';
import { foldRoots, storedHashCount, subtreePositions } from '../../core/proofs/merkle.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { Catalog, ShardHead } from './catalog.ts';
import type { ShardFiles } from './shard-files.ts';

/** Nobody waits for the ledger on a handoff's path, so it takes a moment's events together. */
const GATHER_MS = 50;
/** The ledger's syncs compete with the log's, so records stay in memory for this long, unless a reader waits. */
const SAVE_AFTER_MS = 1000;
const SAVE_BYTES = MAX_BATCH_BYTES;
const CATCH_UP_TIMEOUT_MS = 30_000;

export type ShardStorage = Pick<ShardFiles, 'folder' | 'holds' | 'write' | 'hashesAt' | 'recordsAt' | 'stream'>;

/** Records that are only in memory. After a crash they are made again from the log. */
interface Unsaved {
  head: ShardHead;
  parts: Extension[];
  dueAt: number;
}

export class LedgerShard {
  readonly index: number;
  readonly files: ShardStorage;
  readonly #bus: Bus;
  readonly #catalog: Pick<Catalog, 'head' | 'commit'>;
  #head: ShardHead;
  #unsaved: Unsaved | undefined;
  /** The position on `events` that readers wait for. */
  #awaited = 0;
  #stopped = false;

  constructor(bus: Bus, index: number, files: ShardStorage, catalog: Pick<Catalog, 'head' | 'commit'>) {
    this.index = index;
    this.files = files;
    this.#bus = bus;
    this.#catalog = catalog;
    this.#head = catalog.head(index) ?? {
      installation: bus.installation.id,
      size: 0,
      bytes: 0,
      last_hash: null,
      progress: START,
    };
  }

  /** Every record that the head counts is on the disk. */
  get head(): ShardHead {
    return this.#head;
  }

  /** The root over leaves [start, end), which is the tree's root when `start` is 0. */
  async rootOf(start: number, end: number): Promise<Buffer> {
    return foldRoots(await this.files.hashesAt(subtreePositions(start, end)));
  }

  /** Resolves once the shard holds everything that was acknowledged before the call. */
  async caughtUp(): Promise<ShardHead> {
    const { log, runtime } = this.#bus;
    const giveUp = runtime.monotonic() + CATCH_UP_TIMEOUT_MS;
    const end = await log.end(TOPIC.events, this.index).catch(() => undefined);
    while (end === undefined || this.#head.progress.position < end) {
      if (end === undefined || this.#stopped || runtime.monotonic() > giveUp)
        throw new PassdownError('unavailable', 'The ledger is behind the log; try again');
      // The earliest wait comes first, so that later readers cannot put it off.
      if (this.#awaited <= this.#head.progress.position) this.#awaited = end;
      await sleep(runtime, 10);
    }
    return this.#head;
  }

  /** Refuses files that cannot be a prefix of this log. */
  async check(): Promise<void> {
    const { installation, size, bytes, progress } = this.#head;
    const where = `The ledger in ${this.files.folder}`;
    if (installation !== this.#bus.installation.id) throw new Fatal(`${where} belongs to another installation`);
    if (!(await this.files.holds(bytes, storedHashCount(size)))) {
      throw new Fatal(`${where} has lost records. Move the ledger folder aside, and it is rebuilt from the log`);
    }
    if (progress.position > (await this.#bus.log.end(TOPIC.events, this.index))) {
      throw new Fatal(`${where} is ahead of the log: the log has lost events. Keep this folder as evidence`);
    }
  }

  async run(signal: AbortSignal): Promise<void> {
    const { log, runtime, budgets } = this.#bus;
    const roots = await this.files.hashesAt(subtreePositions(0, this.#head.size));
    const chain = new Chain(this.index, this.#head, roots);
    const reader = new EventsReader(this.#head.progress, (offset) =>
      runtime.logger.error({ shard: this.index, offset }, 'a losing record on events differs from the winner'),
    );
    const save = (): Promise<void> => retryForever(runtime, 'write the ledger', signal, () => this.#save());
    const cursor = log.follow(TOPIC.events, this.index, reader.progress.position);
    signal.addEventListener('abort', cursor.close);
    try {
      for (let next: Promise<LogRecord[]> | undefined; !signal.aborted;) {
        next ??= cursor.next();
        // What is unsaved must fall due even if no more events come.
        let records = await (this.#unsaved ? Promise.race([next, sleep(runtime, GATHER_MS)]) : next);
        if (records?.length === 0) break;
        if (records) next = undefined;
        const isBehind = (records ?? []).reduce((sum, { value }) => sum + value.length, 0) >= MAX_BATCH_BYTES / 2;
        while (records?.length && !signal.aborted) {
          const { slice, bytes } = leading(records, MAX_BATCH_BYTES);
          records = records.slice(slice.length);
          await budgets.ledger.run(String(this.index), bytes, async () => {
            if (signal.aborted) return;
            const { head } = this.#take(slice, reader, chain);
            if (head.bytes - this.#head.bytes >= SAVE_BYTES) await save();
          });
        }
        if (this.#isSaveDue() && !signal.aborted) await save();
        if (records && !isBehind) await sleep(runtime, GATHER_MS, signal);
      }
      await this.#save();
    } finally {
      this.#stopped = true;
      cursor.close();
    }
  }

  #take(records: LogRecord[], reader: EventsReader, chain: Chain): Unsaved {
    const winners = reader.winnersReadBy(readDecisionBytes, records);
    const extension = chain.extend(winners.map(({ eventBytes }) => eventBytes));
    const head = { ...this.#head, ...chain.end, progress: reader.progress };
    const { parts, dueAt } = this.#unsaved ?? { parts: [], dueAt: this.#bus.runtime.monotonic() + SAVE_AFTER_MS };
    return (this.#unsaved = { head, parts: [...parts, extension], dueAt });
  }

  #isSaveDue(): boolean {
    if (!this.#unsaved) return false;
    const { head, dueAt } = this.#unsaved;
    const isAwaited = this.#head.progress.position < this.#awaited && this.#awaited <= head.progress.position;
    return isAwaited || this.#bus.runtime.monotonic() >= dueAt;
  }

  async #save(): Promise<void> {
    if (!this.#unsaved) return;
    const { head, parts } = this.#unsaved;
    const lines = parts.map((part) => part.lines);
    const hashes = parts.map((part) => part.hashes);
    const spans = parts.flatMap((part) => part.spans);
    const blocks = await this.files.write(lines, this.#head.bytes, hashes, storedHashCount(this.#head.size));
    await this.#catalog.commit(this.index, { head, spans, blocks });
    this.#head = head;
    this.#unsaved = undefined;
  }
}
