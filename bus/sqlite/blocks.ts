// A block is a run of one stream's records in one gzip member, whose checksum covers every byte of them.
import { promisify } from 'node:util';
import { constants, gunzipSync, gzip } from 'node:zlib';
import type { LogRecord } from '../ports.ts';

/** A record's time as a double, and its length. */
const HEADER_BYTES = 12;
const MIN_CHUNK_BYTES = 16 * 1024;

const compress = promisify(gzip);

export interface Block {
  stream: string;
  /** The offset after its last record. */
  end: number;
  packed: Buffer;
}

/** Compresses on another thread. The records have consecutive offsets, and the first of those leads the block. */
export function packRecords(records: LogRecord[]): Promise<Buffer> {
  const plain = Buffer.allocUnsafe(records.reduce((sum, { value }) => sum + HEADER_BYTES + value.length, 8));
  let at = plain.writeDoubleBE((records[0] as LogRecord).offset);
  for (const { timeMs, value } of records) {
    at = plain.writeUInt32BE(value.length, plain.writeDoubleBE(timeMs, at));
    at += value.copy(plain, at);
  }
  // Each chunk of output is a trip to the other thread and back.
  return compress(plain, { level: constants.Z_BEST_SPEED, chunkSize: MIN_CHUNK_BYTES + (plain.length >> 1) });
}

/** Undefined if the bytes are damaged, or are not those of a block that ends at `end`. */
export function unpackRecords(packed: Buffer, end: number): LogRecord[] | undefined {
  const records: LogRecord[] = [];
  try {
    const plain = gunzipSync(packed, { chunkSize: 10 * MIN_CHUNK_BYTES });
    for (let at = 8, offset = plain.readDoubleBE(); at < plain.length; offset++) {
      const [timeMs, start] = [plain.readDoubleBE(at), at + HEADER_BYTES];
      at = start + plain.readUInt32BE(at + 8);
      records.push({ offset, timeMs, value: plain.subarray(start, at) });
    }
  } catch {
    return undefined;
  }
  return records.at(-1)?.offset === end - 1 ? records : undefined;
}
