import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { Closable, Cursor, Log, LogRecord, Outgoing, TopicSpec } from '../ports.ts';
import { closeDatabase, openDatabase, transaction, type Sqlite, type Statement } from './database.ts';

const TABLES = `
  CREATE TABLE IF NOT EXISTS topics (name TEXT PRIMARY KEY, partitions INTEGER NOT NULL);
  CREATE TABLE IF NOT EXISTS records (
    stream TEXT NOT NULL, offset INTEGER NOT NULL, time_ms INTEGER NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (stream, offset));
  CREATE TABLE IF NOT EXISTS positions (name TEXT, stream TEXT, offset INTEGER NOT NULL, PRIMARY KEY (name, stream))`;

interface Stream {
  name: string;
  end: number;
  /** What the last commit added, which is what followers want next. */
  recent: LogRecord[];
  waiters: Set<() => void>;
}

interface Append {
  stream: Stream;
  records: Outgoing[];
  resolve(offset: number): void;
  reject(error: unknown): void;
}

/** The log in one file, for one process. Appends of one turn of the event loop share one synced commit. */
export class SqliteLog implements Log {
  readonly #db: Sqlite;
  readonly #insert: Statement;
  readonly #select: Statement;
  readonly #streams = new Map<string, Stream>();
  #queue: Append[] = [];

  constructor(path: string) {
    this.#db = openDatabase(path, { format: 1, tables: TABLES, durable: true, exclusive: true });
    this.#insert = this.#db.prepare('INSERT INTO records VALUES (?, ?, ?, ?)');
    this.#select = this.#db.prepare('SELECT time_ms, value FROM records WHERE stream = ? AND offset = ?').raw();
  }

  async ensureTopics(specs: TopicSpec[]): Promise<number[]> {
    const insert = this.#db.prepare('INSERT OR IGNORE INTO topics VALUES (?, ?)');
    for (const { name, partitions } of specs) insert.run([name, partitions]);
    return Promise.all(specs.map(async ({ name }) => (await this.partitionsOf(name)) as number));
  }

  async partitionsOf(topic: string): Promise<number | undefined> {
    return this.#number('SELECT partitions FROM topics WHERE name = ?', [topic]);
  }

  append(topic: string, partition: number, records: Outgoing[]): Promise<number> {
    return new Promise((resolve, reject) => {
      if (this.#queue.push({ stream: this.#stream(topic, partition), records, resolve, reject }) === 1) {
        setImmediate(() => this.#flush());
      }
    });
  }

  async read(topic: string, partition: number, from: number, maxBytes: number): Promise<LogRecord[]> {
    const { name, end, recent } = this.#stream(topic, partition);
    const records: LogRecord[] = [];
    const firstRecent = end - recent.length;
    for (let offset = from, bytes = 0; offset < end && bytes < maxBytes; offset++) {
      let record = recent[offset - firstRecent];
      if (!record) {
        const [timeMs, value] = this.#select.get([name, offset]) as [number, Buffer];
        record = { offset, timeMs, value: Buffer.from(value) };
      }
      records.push(record);
      bytes += record.value.length;
    }
    return records;
  }

  async end(topic: string, partition: number): Promise<number> {
    return this.#stream(topic, partition).end;
  }

  follow(topic: string, partition: number, from: number): Cursor {
    const stream = this.#stream(topic, partition);
    let closed = false;
    let wake = (): void => {};
    return {
      next: async () => {
        // A backlog is read without I/O, and must not starve the rest of the process.
        if (from < stream.end - stream.recent.length) await new Promise(setImmediate);
        while (!closed && from >= stream.end)
          await new Promise<void>((resolve) => stream.waiters.add((wake = resolve)));
        const records = closed ? [] : await this.read(topic, partition, from, MAX_BATCH_BYTES);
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

  async savePosition(name: string, topic: string, partition: number, offset: number): Promise<void> {
    this.#db.prepare('INSERT OR REPLACE INTO positions VALUES (?, ?, ?)').run([name, `${topic}/${partition}`, offset]);
  }

  async loadPosition(name: string, topic: string, partition: number): Promise<number> {
    return (
      this.#number('SELECT offset FROM positions WHERE name = ? AND stream = ?', [name, `${topic}/${partition}`]) ?? 0
    );
  }

  async close(): Promise<void> {
    this.#flush();
    closeDatabase(this.#db);
  }

  #number(sql: string, parameters: string[]): number | undefined {
    return (this.#db.prepare(sql).raw().get(parameters) as [number | null] | undefined)?.[0] ?? undefined;
  }

  #stream(topic: string, partition: number): Stream {
    const name = `${topic}/${partition}`;
    let stream = this.#streams.get(name);
    if (!stream) {
      const end = this.#number('SELECT max(offset) + 1 FROM records WHERE stream = ?', [name]) ?? 0;
      this.#streams.set(name, (stream = { name, end, recent: [], waiters: new Set() }));
    }
    return stream;
  }

  #flush(): void {
    const appends = this.#queue.splice(0);
    if (appends.length === 0) return;
    const added = new Map<Stream, LogRecord[]>();
    const timeMs = Date.now();
    const write = ({ stream, records }: Append): number => {
      const written = added.get(stream) ?? [];
      added.set(stream, written);
      for (const { value } of records) {
        const record = { offset: stream.end + written.length, timeMs, value: Buffer.from(value) };
        this.#insert.run([stream.name, record.offset, timeMs, record.value]);
        written.push(record);
      }
      return stream.end + written.length - records.length;
    };
    let offsets: number[];
    try {
      offsets = transaction(this.#db, () => appends.map(write));
    } catch (error) {
      return appends.forEach(({ reject }) => reject(error));
    }
    appends.forEach(({ resolve }, index) => resolve(offsets[index] as number));
    for (const [stream, records] of added) {
      stream.end += records.length;
      stream.recent = records;
      stream.waiters.forEach((wake) => wake());
      stream.waiters.clear();
    }
  }
}
