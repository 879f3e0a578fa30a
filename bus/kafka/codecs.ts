// Kafka's four codecs, each with a bound on what it unpacks.
import { createRequire } from 'node:module';
import { gunzipSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import { MAX_RECORD_BYTES } from '../../schemas/limits.ts';

const require = createRequire(import.meta.url);
const MAX_UNPACKED_BYTES = MAX_RECORD_BYTES;
const ZSTD_MAGIC = 0xfd2fb528;
/** What zstd's highest level uses. */
const ZSTD_MAX_WINDOW = 2 ** 27;
const ZSTD_MAX_MOVED = 2 ** 32;

export class TooLarge extends Error {}

class Pieces {
  readonly #pieces: Uint8Array[] = [];
  #bytes = 0;

  reserve(bytes: number): void {
    if (this.#bytes + bytes > MAX_UNPACKED_BYTES) throw new TooLarge();
  }

  readonly add = (piece: Uint8Array): void => {
    this.reserve(piece.length);
    this.#bytes += piece.length;
    this.#pieces.push(piece);
  };

  join(): Buffer {
    return Buffer.concat(this.#pieces);
  }
}

/** Java clients wrap blocks in the xerial framing; librdkafka sends one bare block. */
function unsnappy(packed: Buffer): Buffer {
  const { uncompress } = require('snappyjs') as { uncompress(block: Buffer): Buffer };
  const out = new Pieces();
  const add = (block: Buffer): void => {
    let size = 0;
    for (let at = 0; at < 5 && (at === 0 || block.readUInt8(at - 1) > 127); at++)
      size += (block.readUInt8(at) % 128) * 128 ** at;
    out.reserve(size);
    out.add(uncompress(block));
  };
  if (packed.toString('latin1', 0, 8) !== '\x82SNAPPY\0') add(packed);
  else for (let at = 16; at < packed.length;) add(packed.subarray(at + 4, (at += 4 + packed.readUInt32BE(at))));
  return out.join();
}

/** The library takes no bound, so the frame's blocks are counted first. Each unpacks to the frame's block size at most. */
function unlz4(packed: Buffer): Buffer {
  const [flags, blockBytes] = [packed.readUInt8(4), 2 ** (8 + 2 * ((packed.readUInt8(5) >> 4) & 7))];
  let at = 7 + (flags & 8 ? 8 : 0) + (flags & 1 ? 4 : 0);
  let most = 0;
  for (let size; (size = packed.readUInt32LE(at) & 0x7fffffff) > 0; at += 4 + size + (flags & 16 ? 4 : 0))
    most += blockBytes;
  new Pieces().reserve(most - blockBytes);
  const frame = packed.subarray(0, at + 4 + (flags & 4 ? 4 : 0));
  return (require('lz4-napi') as typeof import('lz4-napi')).decompressFrameSync(frame);
}

/**
 * The decoder allocates each frame's window at once, and moves all of it for every block. So the frames are walked
 * first, and what would cost too much memory or time is refused.
 */
function unzstd(packed: Buffer): Buffer {
  let moved = 0;
  for (let at = 0; at < packed.length;) {
    if (packed.readUInt32LE(at) !== ZSTD_MAGIC) throw new RangeError('Not a zstd frame');
    const flags = packed.readUInt8(at + 4);
    const single = (flags & 0x20) !== 0;
    const sizeBytes = flags >> 6 ? 2 ** (flags >> 6) : Number(single);
    const sizeAt = at + (single ? 5 : 6) + ([0, 1, 2, 4][flags & 3] as number);
    const window = single
      ? packed.readUIntLE(sizeAt, Math.min(sizeBytes, 6))
      : 2 ** (10 + (packed.readUInt8(at + 5) >> 3));
    at = sizeAt + sizeBytes;
    for (let last = false; !last;) {
      const header = packed.readUIntLE(at, 3);
      last = (header & 1) === 1;
      at += 3 + ((header & 6) === 2 ? 1 : header >> 3);
      if (window > ZSTD_MAX_WINDOW || (moved += window) > ZSTD_MAX_MOVED) throw new TooLarge();
    }
    if (flags & 4) at += 4;
  }
  const out = new Pieces();
  new Decompress(out.add).push(packed, true);
  return out.join();
}

function gunzip(packed: Buffer): Buffer {
  try {
    return gunzipSync(packed, { maxOutputLength: MAX_UNPACKED_BYTES });
  } catch (error) {
    throw (error as { code?: string }).code === 'ERR_BUFFER_TOO_LARGE' ? new TooLarge() : error;
  }
}

/** By the number in a batch's attributes. */
const CODECS = [(packed: Buffer): Buffer => packed, gunzip, unsnappy, unlz4, unzstd];

/** Throws `TooLarge` before it has spent more than the limit, and anything else for bytes that are corrupt. */
export function unpack(codec: number, packed: Buffer): Buffer {
  const unpackWith = CODECS[codec];
  if (!unpackWith) throw new RangeError('An unknown codec');
  return unpackWith(packed);
}
