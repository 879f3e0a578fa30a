// A shard's records, exactly as exported, are cut into blocks of one size, and each block is compressed alone.
import { promisify } from 'node:util';
import { brotliCompress, brotliDecompress, constants } from 'node:zlib';
import { crc32 } from '@node-rs/crc32';

/** Part of the format: block `n` starts at byte `n * BLOCK_BYTES`. A read of one record unpacks this much. */
export const BLOCK_BYTES = 256 * 1024;

/** The quickest. The next level saves a fifth of the bytes for nearly twice the time. */
const QUALITY = 0;

export interface Block {
  number: number;
  /** Unpacked. Only a shard's last block is short, and it is replaced as the shard grows. */
  length: number;
  /** The CRC-32 of `packed`, because Brotli has no check of its own. */
  checksum: number;
  packed: Buffer;
}

const [compress, decompress] = [promisify(brotliCompress), promisify(brotliDecompress)];

/** Packs bytes that begin with block `first`. One block at a time, to leave the other threads to the log's syncs. */
export async function packBlocks(bytes: Buffer, first: number): Promise<Block[]> {
  const blocks: Block[] = [];
  for (let at = 0; at < bytes.length; at += BLOCK_BYTES) {
    const plain = bytes.subarray(at, at + BLOCK_BYTES);
    const params = { [constants.BROTLI_PARAM_QUALITY]: QUALITY, [constants.BROTLI_PARAM_SIZE_HINT]: plain.length };
    const packed = await compress(plain, { params, chunkSize: BLOCK_BYTES / 4 });
    blocks.push({ number: first + blocks.length, length: plain.length, checksum: crc32(packed), packed });
  }
  return blocks;
}

export function isIntact({ checksum, packed }: Pick<Block, 'checksum' | 'packed'>): boolean {
  return crc32(packed) === checksum;
}

export function unpackBlock({ packed }: Block): Promise<Buffer> {
  // With a byte to spare, the whole block comes in one step.
  return decompress(packed, { chunkSize: BLOCK_BYTES + 1, maxOutputLength: BLOCK_BYTES });
}
