import { constants } from 'node:fs';
import { mkdir, open, rm, type FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { HASH_BYTES } from '../../core/proofs/merkle.ts';
import { BLOCK_BYTES, isIntact, packBlocks, unpackBlock, type Block } from './blocks.ts';
import type { Catalog } from './catalog.ts';

/** Where format 1 kept a shard's records, uncompressed. */
const PLAIN_FILE = 'records.jsonl';
const OLD_BLOCKS_AT_ONCE = 8;

async function writeAt(file: FileHandle, data: Buffer, position: number): Promise<void> {
  for (let done = 0; done < data.length;)
    done += (await file.write(data, done, data.length - done, position + done)).bytesWritten;
  await file.datasync();
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
  if (bytesRead < length) throw new Error('A ledger file is shorter than its catalog says');
  return buffer;
}

function unlessMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== 'ENOENT') throw error;
}

/**
 * A shard's records, in the catalog's blocks, and a file of its tree's hashes in the order of their completion. Every
 * writer puts the same hashes at the same place, so a torn tail is simply written over, and two writers need no lock.
 */
export class ShardFiles {
  readonly folder: string;
  readonly #shard: number;
  readonly #catalog: Catalog;
  readonly #hashes: FileHandle;
  #plain: FileHandle | undefined;
  /** The start of the block that the next write goes on with. */
  #lastWritten: { end: number; bytes: Buffer } | undefined;
  /** A task's spans are often in one block. */
  #lastRead: { number: number; bytes: Buffer } | undefined;

  private constructor(folder: string, shard: number, catalog: Catalog, hashes: FileHandle) {
    this.folder = folder;
    this.#shard = shard;
    this.#catalog = catalog;
    this.#hashes = hashes;
  }

  static async open(folder: string, shard: number, catalog: Catalog): Promise<ShardFiles> {
    await mkdir(folder, { recursive: true });
    const hashes = await open(join(folder, 'hashes'), constants.O_RDWR | constants.O_CREAT, 0o600);
    const files = new ShardFiles(folder, shard, catalog, hashes);
    files.#plain = await open(join(folder, PLAIN_FILE), 'r').catch(unlessMissing);
    // A new file's name is durable only once its folder is. Windows cannot sync a folder, and needs not.
    for (const path of process.platform === 'win32' ? [] : [folder, dirname(folder)]) {
      const directory = await open(path, 'r');
      await directory.sync().finally(() => directory.close());
    }
    return files;
  }

  async holds(recordBytes: number, hashCount: number): Promise<boolean> {
    const plainBytes = (await this.#plain?.stat())?.size ?? 0;
    return (
      plainBytes >= this.#bytesInNoBlock(recordBytes) && (await this.#hashes.stat()).size >= hashCount * HASH_BYTES
    );
  }

  /** Resolves once the hashes are on the disk, with the records as blocks, which the caller commits with their head. */
  async write(records: Buffer[], atByte: number, hashes: Buffer[], atHash: number): Promise<Block[]> {
    if (records.every(({ length }) => length === 0)) return [];
    const first = Math.floor(atByte / BLOCK_BYTES);
    const before =
      this.#lastWritten?.end === atByte
        ? this.#lastWritten.bytes
        : await this.recordsAt(first * BLOCK_BYTES, atByte % BLOCK_BYTES);
    const bytes = Buffer.concat([before, ...records]);
    const [blocks] = await Promise.all([
      packBlocks(bytes, first),
      writeAt(this.#hashes, Buffer.concat(hashes), atHash * HASH_BYTES),
    ]);
    // A copy, so that a large write is not held.
    const rest = Buffer.from(bytes.subarray(bytes.length - (bytes.length % BLOCK_BYTES)));
    this.#lastWritten = { end: first * BLOCK_BYTES + bytes.length, bytes: rest };
    return blocks;
  }

  hashesAt(positions: number[]): Promise<Buffer[]> {
    return Promise.all(positions.map((position) => readAt(this.#hashes, position * HASH_BYTES, HASH_BYTES)));
  }

  async recordsAt(start: number, length: number): Promise<Buffer> {
    const parts: Buffer[] = [];
    for await (const part of this.#parts(start, start + length)) parts.push(part);
    return Buffer.concat(parts);
  }

  stream(start: number, end: number): Readable {
    return Readable.from(this.#parts(start, end), { objectMode: false });
  }

  /** Moves format 1's records into blocks, from the last to the first, and then deletes their file. It can be cut short. */
  async compressPlainFile(signal: AbortSignal): Promise<void> {
    const plain = this.#plain;
    if (!plain) return;
    const held = this.#catalog.head(this.#shard)?.bytes ?? 0;
    for (let end; (end = this.#bytesInNoBlock(held)) > 0;) {
      signal.throwIfAborted();
      const first = Math.max(0, Math.ceil(end / BLOCK_BYTES) - OLD_BLOCKS_AT_ONCE);
      const bytes = await readAt(plain, first * BLOCK_BYTES, end - first * BLOCK_BYTES);
      await this.#catalog.commit(this.#shard, { blocks: await packBlocks(bytes, first) });
    }
    // The blocks may be another writer's, and not yet synced.
    await this.#catalog.commit(this.#shard, { blocks: [] });
    await rm(join(this.folder, PLAIN_FILE), { force: true });
    this.#plain = undefined;
    await plain.close();
  }

  async close(): Promise<void> {
    await Promise.all([this.#plain?.close(), this.#hashes.close()]);
  }

  #bytesInNoBlock(held: number): number {
    const first = this.#catalog.firstBlock(this.#shard);
    return first === undefined ? held : first * BLOCK_BYTES;
  }

  async *#parts(start: number, end: number): AsyncGenerator<Buffer> {
    for (let number = Math.floor(start / BLOCK_BYTES); start < end; start = ++number * BLOCK_BYTES) {
      const to = Math.min(end - number * BLOCK_BYTES, BLOCK_BYTES);
      yield (await this.#blockOf(number, to)).subarray(start % BLOCK_BYTES, to);
    }
  }

  /** At least the first `length` bytes of a block. */
  async #blockOf(number: number, length: number): Promise<Buffer> {
    if (this.#lastRead?.number === number && this.#lastRead.bytes.length >= length) return this.#lastRead.bytes;
    const block = this.#catalog.block(this.#shard, number);
    if (!block && this.#plain) return readAt(this.#plain, number * BLOCK_BYTES, length);
    const bytes = block && isIntact(block) ? await unpackBlock(block) : undefined;
    if (!bytes || bytes.length < length) return this.#catalog.alarm.raise();
    this.#lastRead = { number, bytes };
    return bytes;
  }
}
