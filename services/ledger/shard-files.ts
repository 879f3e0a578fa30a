import { constants, createReadStream } from 'node:fs';
import { mkdir, open, type FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { HASH_BYTES } from '../../core/proofs/merkle.ts';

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

/**
 * A shard's records, exactly as exported, and its tree's hashes in the order of their completion. Every writer puts
 * the same bytes at the same place, so a torn tail is simply written over, and two writers need no lock.
 */
export class ShardFiles {
  readonly folder: string;
  readonly #records: FileHandle;
  readonly #hashes: FileHandle;

  private constructor(folder: string, records: FileHandle, hashes: FileHandle) {
    this.folder = folder;
    this.#records = records;
    this.#hashes = hashes;
  }

  static async open(folder: string): Promise<ShardFiles> {
    await mkdir(folder, { recursive: true });
    const file = (name: string): Promise<FileHandle> =>
      open(join(folder, name), constants.O_RDWR | constants.O_CREAT, 0o600);
    const files = new ShardFiles(folder, await file('records.jsonl'), await file('hashes'));
    // A new file's name is durable only once its folder is. Windows cannot sync a folder, and needs not.
    for (const path of process.platform === 'win32' ? [] : [folder, dirname(folder)]) {
      const directory = await open(path, 'r');
      await directory.sync().finally(() => directory.close());
    }
    return files;
  }

  async holds(recordBytes: number, hashCount: number): Promise<boolean> {
    return (
      (await this.#records.stat()).size >= recordBytes && (await this.#hashes.stat()).size >= hashCount * HASH_BYTES
    );
  }

  /** Resolves once both are on the disk. */
  async write(records: Buffer, atByte: number, hashes: Buffer[], atHash: number): Promise<void> {
    await Promise.all([
      writeAt(this.#records, records, atByte),
      writeAt(this.#hashes, Buffer.concat(hashes), atHash * HASH_BYTES),
    ]);
  }

  hashesAt(positions: number[]): Promise<Buffer[]> {
    return Promise.all(positions.map((position) => readAt(this.#hashes, position * HASH_BYTES, HASH_BYTES)));
  }

  recordsAt(start: number, length: number): Promise<Buffer> {
    return readAt(this.#records, start, length);
  }

  stream(start: number, end: number): Readable {
    return end > start
      ? createReadStream(join(this.folder, 'records.jsonl'), { start, end: end - 1 })
      : Readable.from([]);
  }

  async close(): Promise<void> {
    await Promise.all([this.#records.close(), this.#hashes.close()]);
  }
}
