import { unframe } from '../../bus/log/framing.ts';
import type { Cursor, Log, LogRecord } from '../../bus/ports.ts';
import type { AgentRecord } from '../../schemas/topics.ts';

/** Undefined for a record that is not wanted, or not JSON, which no service writes. */
export function readRecord({ value }: LogRecord, wanted: (type: string) => boolean): AgentRecord | undefined {
  const { json } = unframe(value);
  // The services write the type first, so most of what is not wanted need not be parsed.
  const type = /^\{"type":"([\w.]+)"/.exec(json.toString('latin1', 0, 40))?.[1];
  if (type !== undefined && !wanted(type)) return undefined;
  try {
    const record = JSON.parse(json.toString()) as AgentRecord;
    return wanted(record.type) ? record : undefined;
  } catch {
    return undefined;
  }
}

export const messageKey = (requestId: string): string => `${requestId}/message`;

function keyOf({ type, request_id = '', in_reply_to }: AgentRecord): string | undefined {
  if (type === 'handoff.message') return messageKey(request_id);
  return type === 'handoff.result' ? request_id : in_reply_to;
}

export interface Expected {
  /** Resolves undefined when the time passes, the signal aborts or the mailbox closes. */
  arrival(ms: number, signal?: AbortSignal): Promise<AgentRecord | undefined>;
  forget(): void;
}

/** Reads all of an agent's topic from now on, in no group, because a reply must reach the process that asked. */
export class Mailbox {
  readonly #cursors: Cursor[];
  readonly #waiters = new Map<string, Set<(record?: AgentRecord) => void>>();

  private constructor(cursors: Cursor[]) {
    this.#cursors = cursors;
    for (const cursor of cursors) void this.#read(cursor);
  }

  static async open(log: Log, topic: string, partitions: number): Promise<Mailbox> {
    const ends = await Promise.all(Array.from({ length: partitions }, (_, partition) => log.end(topic, partition)));
    return new Mailbox(ends.map((end, partition) => log.follow(topic, partition, end)));
  }

  /** A key is a command id for its reply, a request id for its result, or a `messageKey`. Call it before sending. */
  expect(...keys: string[]): Expected {
    let arrive!: (record?: AgentRecord) => void;
    const arrived = new Promise<AgentRecord | undefined>((resolve) => (arrive = resolve));
    const forget = this.listen(keys, arrive);
    return {
      async arrival(ms, signal) {
        const giveUp = (): void => arrive();
        const timer = setTimeout(giveUp, signal?.aborted ? 0 : ms);
        signal?.addEventListener('abort', giveUp);
        const record = await arrived;
        clearTimeout(timer);
        signal?.removeEventListener('abort', giveUp);
        return record;
      },
      forget,
    };
  }

  /** Hears every record under these keys, and nothing when the mailbox closes. Returns the function that stops it. */
  listen(keys: string[], listener: (record?: AgentRecord) => void): () => void {
    for (const key of keys) this.#waiters.set(key, (this.#waiters.get(key) ?? new Set()).add(listener));
    return () => {
      for (const key of keys) {
        const waiters = this.#waiters.get(key);
        if (waiters?.delete(listener) && waiters.size === 0) this.#waiters.delete(key);
      }
    };
  }

  /** A grant carries contexts, so one that is for another process is not parsed. Its address is near its start. */
  #isAnothersGrant({ value }: LogRecord): boolean {
    const address = /\{"type":"handoff\.granted",.*?"in_reply_to":"([\w-]+)"/.exec(
      value.toString('latin1', 0, 256),
    )?.[1];
    return address !== undefined && !this.#waiters.has(address);
  }

  close(): void {
    this.#cursors.forEach((cursor) => cursor.close());
    this.#waiters.forEach((waiters) => waiters.forEach((arrive) => arrive()));
  }

  async #read(cursor: Cursor): Promise<void> {
    for (let batch; (batch = await cursor.next()).length > 0;) {
      for (const raw of batch) {
        const record = this.#isAnothersGrant(raw) ? undefined : readRecord(raw, (type) => type !== 'handoff.offered');
        const key = record && keyOf(record);
        if (key !== undefined) this.#waiters.get(key)?.forEach((arrive) => arrive(record));
      }
    }
  }
}
