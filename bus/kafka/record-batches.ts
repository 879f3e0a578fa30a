// Reads the record batches of one partition. Agents write these bytes, and kafkajs's reader is not safe with them: it
// unpacks every batch of a fetch at once, takes quadratic time over headers, overflows the stack on a long batch, lets
// aborted records through when transactions interleave, and fails the whole fetch for one bad batch.
import type { LogRecord } from '../ports.ts';
import { TooLarge, unpack } from './codecs.ts';

/** Where each field of a batch's header begins. */
const AT = { length: 8, attributes: 21, lastDelta: 23, firstTime: 27, maxTime: 35, producer: 43, records: 61 };
const FLAG = { codec: 0x07, appendTime: 0x08, transactional: 0x10, control: 0x20 };
const ABORT_MARKER = 0;
/** The rest of a longer batch comes with the next fetch. */
const MAX_RECORDS = 20_000;
const EMPTY = Buffer.alloc(0);

export interface AbortedTransaction {
  producerId: bigint;
  firstOffset: number;
}

export interface Fetched {
  records: LogRecord[];
  /** Where to fetch next. It passes the records that were left out. */
  next: number;
  /** The memory that the records hold on to. */
  bytes: number;
}

/** Reads zigzag varints, and throws past the end. */
class Reader {
  at = 0;
  readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 70; scale *= 128) {
      const byte = this.bytes.readUInt8(this.at++);
      value += (byte & 127) * scale;
      if (byte < 128) return value % 2 === 0 ? value / 2 : -(value + 1) / 2;
    }
    throw new RangeError('A varint is too long');
  }

  /** A length and that many bytes. A null counts as empty. */
  field(): Buffer {
    const length = Math.max(this.varint(), 0);
    if (this.at + length > this.bytes.length) throw new RangeError('A field runs past its batch');
    return this.bytes.subarray(this.at, (this.at += length));
  }
}

const int64 = (bytes: Buffer, at: number): number => Number(bytes.readBigInt64BE(at));

function isAbort(batch: Buffer): boolean {
  // A marker's key is a version and a type. The broker writes it, after a length, attributes and two deltas.
  const reader = new Reader(batch.subarray(AT.records));
  for (let skipped = 0; skipped < 4; skipped++) reader.varint();
  return reader.field().readInt16BE(2) === ABORT_MARKER;
}

/** The batch's records from `from` on, at most `room` of them. Headers are not read. */
function recordsOf(batch: Buffer, body: Buffer, from: number, room: number): LogRecord[] {
  const first = int64(batch, 0);
  const last = first + batch.readInt32BE(AT.lastDelta);
  const appended = (batch.readInt16BE(AT.attributes) & FLAG.appendTime) !== 0;
  const baseTimeMs = int64(batch, appended ? AT.maxTime : AT.firstTime);
  const reader = new Reader(body);
  const records: LogRecord[] = [];
  for (let previous = first - 1; reader.at < body.length && records.length < room;) {
    const end = reader.varint() + reader.at++;
    const timeDelta = reader.varint();
    const offset = first + reader.varint();
    if (offset >= from) {
      reader.field();
      records.push({ offset, timeMs: baseTimeMs + (appended ? 0 : timeDelta), value: reader.field() });
    }
    if (offset <= previous || offset > last || reader.at > end) throw new RangeError('A record is out of place');
    [previous, reader.at] = [offset, end];
  }
  return records;
}

/** Adds a batch's records. One that cannot be read gives an empty record for each offset, which says why. */
function take(fetched: Fetched, batch: Buffer, end: number): void {
  const room = MAX_RECORDS - fetched.records.length;
  let records: LogRecord[];
  try {
    const body = unpack(batch.readInt16BE(AT.attributes) & FLAG.codec, batch.subarray(AT.records));
    fetched.bytes += body.length;
    records = recordsOf(batch, body, fetched.next, room);
  } catch (error) {
    const unreadable = error instanceof TooLarge ? 'too_large' : 'corrupt';
    const [first, timeMs] = [Math.max(fetched.next, int64(batch, 0)), int64(batch, AT.maxTime)];
    const length = Math.min(end - first, room);
    records = Array.from({ length }, (_, index) => ({ offset: first + index, timeMs, value: EMPTY, unreadable }));
    // Finding that out may have cost as much as unpacking the largest batch.
    fetched.bytes = Infinity;
  }
  for (const record of records) fetched.records.push(record);
  fetched.next = records.length < room ? end : (records.at(-1) as LogRecord).offset + 1;
}

/** The committed records from an offset on. It stops at the first batch boundary past `maxBytes`, once unpacked. */
export function readBatches(bytes: Buffer, aborted: AbortedTransaction[], from: number, maxBytes: number): Fetched {
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const aborting = new Set<bigint>();
  const fetched: Fetched = { records: [], next: from, bytes: 0 };
  for (let at = 0; at + AT.records <= bytes.length;) {
    const batch = bytes.subarray(at, (at += AT.length + 4 + bytes.readInt32BE(at + AT.length)));
    // The broker cuts the last batch short where the fetch's size runs out.
    if (at > bytes.length) break;
    const end = int64(batch, 0) + batch.readInt32BE(AT.lastDelta) + 1;
    const [flags, producerId] = [batch.readInt16BE(AT.attributes), batch.readBigInt64BE(AT.producer)];
    while ((upcoming.at(-1)?.firstOffset ?? end) < end) aborting.add(upcoming.pop()?.producerId as bigint);
    if (flags & FLAG.control && batch.length > AT.records && isAbort(batch)) aborting.delete(producerId);
    if (end <= fetched.next) continue;
    if (flags & FLAG.control || (flags & FLAG.transactional && aborting.has(producerId))) fetched.next = end;
    else take(fetched, batch, end);
    if (fetched.records.length === MAX_RECORDS || fetched.bytes >= maxBytes) break;
  }
  return fetched;
}
