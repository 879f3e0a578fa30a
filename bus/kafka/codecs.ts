// kafkajs unpacks only gzip, without a bound, and one batch that it cannot unpack stops a partition for good.
import { createRequire } from 'node:module';
import { gunzipSync } from 'node:zlib';
import { Decompress } from 'fzstd';
import kafkajs from 'kafkajs';
import { MAX_RECORD_BYTES } from '../../schemas/limits.ts';
import type { LogRecord } from '../ports.ts';

const require = createRequire(import.meta.url);
const MAX_UNPACKED_BYTES = MAX_RECORD_BYTES;
const MAX_PLACEHOLDERS = 100_000;
/** The key of the empty records that stand for those of a batch that could not be unpacked. */
export const UNREADABLE_KEY = '\0passdown:';

class Pieces {
  readonly #pieces: Uint8Array[] = [];
  #bytes = 0;

  reserve(bytes: number): void {
    if (this.#bytes + bytes > MAX_UNPACKED_BYTES) throw new RangeError('too large');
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
  const unpack = (block: Buffer): void => {
    let size = 0;
    for (let at = 0; at < 5 && (at === 0 || block.readUInt8(at - 1) > 127); at++)
      size += (block.readUInt8(at) % 128) * 128 ** at;
    out.reserve(size);
    out.add(uncompress(block));
  };
  if (packed.toString('latin1', 0, 8) !== '\x82SNAPPY\0') unpack(packed);
  else for (let at = 16; at < packed.length;) unpack(packed.subarray(at + 4, (at += 4 + packed.readUInt32BE(at))));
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

function unzstd(packed: Buffer): Buffer {
  const out = new Pieces();
  // The decoder allocates the frame's window at once: its stated content size, or else its window size.
  const descriptor = packed.readUInt8(4);
  if (descriptor & 0x20) {
    const at = 5 + ([0, 1, 2, 4][descriptor & 3] as number);
    out.reserve(
      descriptor >> 6 === 3 ? Number(packed.readBigUInt64LE(at)) : packed.readUIntLE(at, 2 ** (descriptor >> 6)),
    );
  } else {
    out.reserve(2 ** (10 + (packed.readUInt8(5) >> 3)) / 8);
  }
  new Decompress(out.add).push(packed, true);
  return out.join();
}

function varint(value: number): number[] {
  const bytes = [];
  for (value *= 2; value > 127; value >>>= 7) bytes.push((value & 127) | 128);
  return [...bytes, value];
}

/** As many empty records as the batch had. kafkajs gives a codec a slice, and the count is in the bytes before it. */
function placeholders(packed: Buffer, why: LogRecord['unreadable']): Buffer {
  const count = Buffer.from(packed.buffer, packed.byteOffset - 4, 4).readInt32BE();
  const key = [...Buffer.from(UNREADABLE_KEY + why)];
  const record = (index: number): Buffer => {
    // Attributes, time delta, offset delta, key, an empty value, no headers.
    const body = [0, 0, ...varint(index), ...varint(key.length), ...key, 0, 0];
    return Buffer.from([...varint(body.length), ...body]);
  };
  return Buffer.concat(Array.from({ length: Math.min(count, MAX_PLACEHOLDERS) }, (_, index) => record(index)));
}

export function registerCodecs(): void {
  const { CompressionCodecs, CompressionTypes } = kafkajs;
  const gzip = require('kafkajs/src/protocol/message/compression/gzip') as object;
  const codecs: [number, (packed: Buffer) => Buffer, object?][] = [
    [CompressionTypes.GZIP, (packed) => gunzipSync(packed, { maxOutputLength: MAX_UNPACKED_BYTES }), gzip],
    [CompressionTypes.Snappy, unsnappy],
    [CompressionTypes.LZ4, unlz4],
    [CompressionTypes.ZSTD, unzstd],
  ];
  for (const [type, unpack, compressor] of codecs) {
    const decompress = (packed: Buffer): Buffer => {
      try {
        return unpack(packed);
      } catch (error) {
        const { message, code } = error as Error & { code?: string };
        return placeholders(
          packed,
          message === 'too large' || code === 'ERR_BUFFER_TOO_LARGE' ? 'too_large' : 'corrupt',
        );
      }
    };
    (CompressionCodecs as Record<number, () => object>)[type] = () => ({ ...compressor, decompress });
  }
}
