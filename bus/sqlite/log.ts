import { closeSync, fdatasync, fdatasyncSync, openSync, realpathSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import { PERMANENT_TOPICS, TOPIC } from '../log/topics.ts';
import type { Closable, Cursor, GroupMember, Log, LogRecord, Outgoing, TopicSpec, TopicState } from '../ports.ts';
import { Fatal } from '../runtime.ts';
import type { Block } from './blocks.ts';
import type { OnDamage } from './damage.ts';
import { LogFile } from './log-file.ts';
import { Packer } from './packer.ts';

const sync = promisify(fdatasync);

const RECENT_BYTES = 4 * MAX_BATCH_BYTES;
/** How long commands and blocks wait for a decision, to share its transaction. */
const DECISION_WAIT_MS = 20;

interface LogOptions {
  onDamage?: OnDamage;
  now?: () => number;
  /** Packs nothing, so that the release which wrote the file can still open it. */
  keepsFormat?: boolean;
}

interface Stream {
  name: string;
  /**
   * Commands can be read before they are written. Whatever comes of one is written with it or after it to the same
   * file, so the sync that a decision needs covers its command too.
   */
  readEarly: boolean;
  packs: boolean;
  /** The offset after the last record in the file. */
  written: number;
  /** The offset after the last record that can be read. */
  end: number;
  /** The last records before `end`, which is what followers want next. It holds all that are not written yet. */
  recent: LogRecord[];
  recentBytes: number;
  waiters: Set<() => void>;
}

interface Append {
  stream: Stream;
  records: LogRecord[];
  offset: number;
  resolve(offset: number): void;
  reject(error: unknown): void;
}

function place(append: Append, offset: number, timeMs: number): void {
  append.offset = offset;
  for (const record of append.records) {
    record.offset = offset++;
    record.timeMs = timeMs;
  }
}

function reveal({ stream, records }: Append): void {
  for (const record of records) {
    stream.recent.push(record);
    stream.recentBytes += record.value.length + 100;
  }
  stream.end += records.length;
  stream.waiters.forEach((wake) => wake());
  stream.waiters.clear();
}

function trimRecent(stream: Stream): void {
  if (stream.recentBytes <= RECENT_BYTES) return;
  let dropped = 0;
  for (const { offset, value } of stream.recent) {
    if (offset >= stream.written || stream.recentBytes < RECENT_BYTES / 2) break;
    stream.recentBytes -= value.length + 100;
    dropped++;
  }
  stream.recent.splice(0, dropped);
}

/**
 * The log in one file, for one process. Appends of one turn of the event loop share a commit, and so do a command and
 * its decision. Commits share a sync of SQLite's journal, which runs beside the event loop. An append resolves after
 * that sync.
 */
export class SqliteLog implements Log {
  readonly #file: LogFile;
  readonly #journal: number;
  readonly #packer: Packer;
  readonly #packs: boolean;
  readonly #now: () => number;
  readonly #streams = new Map<string, Stream>();
  /** Commands that have no offset yet. */
  readonly #arrived: Append[] = [];
  /** Commands that can be read. Their offsets are final, so they stay here until a write succeeds. */
  readonly #revealed: Append[] = [];
  readonly #unwritten: Append[] = [];
  readonly #unsynced: Append[] = [];
  #packed: { blocks: Block[]; resolve(): void; reject(error: unknown): void } | undefined;
  #writing: Promise<void> | undefined;
  #syncing: Promise<void> | undefined;
  #writeTimer: NodeJS.Timeout | undefined;
  #writeIsDue = false;
  #writeFailed = false;
  #refusal: Error | undefined;

  constructor(path: string, { onDamage, now = () => Date.now(), keepsFormat = false }: LogOptions = {}) {
    this.#now = now;
    this.#packs = !keepsFormat;
    this.#file = new LogFile(path, onDamage, keepsFormat);
    this.#journal = openSync(`${realpathSync(path)}-wal`, 'r+');
    // A process that was killed may have left records that it had not synced.
    fdatasyncSync(this.#journal);
    this.#packer = new Packer({
      packedEnd: (name) => this.#file.packedEnd(name),
      read: (name, from, maxBytes) => {
        const stream = this.#streams.get(name) as Stream;
        return this.#read(stream, from, Math.min(stream.end, stream.written), maxBytes);
      },
      store: (blocks) =>
        new Promise((resolve, reject) => {
          this.#packed = { blocks, resolve, reject };
          this.#writeSoon();
        }),
    });
  }

  async ensureTopics(specs: TopicSpec[]): Promise<TopicState[]> {
    for (const { name, partitions } of specs) this.#file.addTopic(name, partitions);
    return specs.map(({ name }) => ({ partitions: this.#file.partitionsOf(name) as number }));
  }

  async partitionsOf(topic: string): Promise<number | undefined> {
    return this.#file.partitionsOf(topic);
  }

  append(topic: string, partition: number, outgoing: Outgoing[]): Promise<number> {
    return new Promise((resolve, reject) => {
      if (this.#refusal) throw this.#refusal;
      const stream = this.#stream(topic, partition);
      const records = outgoing.map(({ value }) => ({ offset: 0, timeMs: 0, value: Buffer.from(value) }));
      const append = { stream, records, offset: 0, resolve, reject };
      if (!stream.readEarly) this.#unwritten.push(append);
      // The routers decide between this callback and the write's, so both happen in one turn of the event loop.
      else if (this.#arrived.push(append) === 1) setImmediate(() => this.#revealCommands());
      this.#writing ??= this.#writeAll();
    });
  }

  async read(topic: string, partition: number, from: number, maxBytes: number): Promise<LogRecord[]> {
    const stream = this.#stream(topic, partition);
    return this.#read(stream, from, stream.end, maxBytes);
  }

  async end(topic: string, partition: number): Promise<number> {
    return this.#stream(topic, partition).end;
  }

  follow(topic: string, partition: number, from: number): Cursor {
    const stream = this.#stream(topic, partition);
    if (stream.packs) this.#packer.note(stream.name, []);
    let closed = false;
    let wake = (): void => {};
    return {
      next: async () => {
        // A backlog is read without I/O, and must not starve the rest of the process.
        if (from < stream.end) await nextTurn();
        while (!closed && from >= stream.end)
          await new Promise<void>((resolve) => stream.waiters.add((wake = resolve)));
        const records = closed ? [] : this.#read(stream, from, stream.end, MAX_BATCH_BYTES);
        from += records.length;
        return records;
      },
      close() {
        closed = true;
        stream.waiters.delete(wake);
        wake();
      },
    };
  }

  share(_group: string, topic: string, onAssign: (partitions: number[]) => void): Closable {
    const assigned = this.partitionsOf(topic).then((count = 0) => onAssign([...Array(count).keys()]));
    return { close: () => assigned };
  }

  async membersOf(): Promise<GroupMember[]> {
    return [];
  }

  async savePosition(name: string, topic: string, partition: number, offset: number): Promise<void> {
    this.#file.savePosition(name, `${topic}/${partition}`, offset);
  }

  async loadPosition(name: string, topic: string, partition: number): Promise<number> {
    return this.#file.loadPosition(name, `${topic}/${partition}`);
  }

  async close(): Promise<void> {
    this.#refusal ??= new Error('The log is closed');
    await this.#packer.close();
    while (this.#writing || this.#writeTimer || this.#arrived.length > 0) {
      this.#revealCommands();
      this.#writeNow();
      await this.#writing;
    }
    await this.#syncing;
    closeSync(this.#journal);
    this.#file.close();
  }

  #stream(topic: string, partition: number): Stream {
    const name = `${topic}/${partition}`;
    let stream = this.#streams.get(name);
    if (!stream) {
      const end = this.#file.end(name);
      const [readEarly, packs] = [topic === TOPIC.commands, this.#packs && PERMANENT_TOPICS.includes(topic)];
      stream = { name, readEarly, packs, written: end, end, recent: [], recentBytes: 0, waiters: new Set() };
      this.#streams.set(name, stream);
    }
    return stream;
  }

  #read({ name, end, recent }: Stream, from: number, before: number, maxBytes: number): LogRecord[] {
    const records: LogRecord[] = [];
    const firstRecent = end - recent.length;
    const older = this.#file.recordsFrom(name, from);
    for (let offset = from, bytes = 0; offset < before && bytes < maxBytes; offset++) {
      const record = recent[offset - firstRecent] ?? older.next().value;
      records.push(record);
      bytes += record.value.length;
    }
    return records;
  }

  #revealCommands(): void {
    if (this.#arrived.length === 0) return;
    // After a failed write, commands share the fate of the next, so that a full disk does not fill the memory too.
    if (this.#writeFailed) return this.#writeNow();
    const timeMs = this.#now();
    for (const append of this.#arrived.splice(0)) {
      place(append, append.stream.end, timeMs);
      reveal(append);
      this.#revealed.push(append);
    }
    this.#writeSoon();
  }

  #writeSoon(): void {
    this.#writeTimer ??= setTimeout(() => this.#writeNow(), DECISION_WAIT_MS);
  }

  #writeNow(): void {
    this.#writeIsDue = true;
    this.#writing ??= this.#writeAll();
  }

  async #writeAll(): Promise<void> {
    await nextTurn();
    while (this.#writeIsDue || this.#unwritten.length > 0) {
      clearTimeout(this.#writeTimer);
      [this.#writeTimer, this.#writeIsDue] = [undefined, false];
      await this.#write();
    }
    this.#writing = undefined;
  }

  async #write(): Promise<void> {
    const [commands, others, packed] = [this.#revealed.splice(0), this.#unwritten.splice(0), this.#packed];
    this.#packed = undefined;
    const timeMs = this.#now();
    const ends = new Map<Stream, number>();
    for (const append of others) {
      place(append, ends.get(append.stream) ?? append.stream.written, timeMs);
      ends.set(append.stream, append.offset + append.records.length);
    }
    const appends = [...commands, ...others];
    try {
      await this.#file.write(appends, packed?.blocks ?? []);
    } catch (error) {
      for (const { reject } of [...appends, ...this.#arrived.splice(0)]) reject(error);
      packed?.reject(error);
      this.#revealed.unshift(...commands);
      this.#writeFailed = true;
      return;
    }
    for (const append of appends) {
      append.stream.written += append.records.length;
      this.#unsynced.push(append);
    }
    if (appends.length > 0) this.#syncing ??= this.#syncAll();
    packed?.resolve();
    if (!this.#writeFailed) return;
    this.#writeFailed = false;
    this.#revealCommands();
  }

  async #syncAll(): Promise<void> {
    do {
      const appends = this.#unsynced.splice(0);
      // After a failed sync nobody knows what is on the disk, and a second one that succeeds would prove nothing.
      await sync(this.#journal).catch(({ message }: Error) => {
        this.#refusal = new Fatal(`The log cannot be synced to the disk: ${message}`);
      });
      for (const append of appends) {
        if (this.#refusal instanceof Fatal) {
          append.reject(this.#refusal);
          continue;
        }
        const { stream } = append;
        append.resolve(append.offset);
        if (!stream.readEarly) reveal(append);
        trimRecent(stream);
        if (stream.packs) this.#packer.note(stream.name, append.records);
      }
    } while (this.#unsynced.length > 0);
    this.#syncing = undefined;
  }
}
