import { setImmediate as nextTurn } from 'node:timers/promises';
import type { LogRecord } from '../ports.ts';
import { packRecords, type Block } from './blocks.ts';

/** A read of one old record unpacks this much. Larger blocks would hardly be smaller. */
const BLOCK_BYTES = 128 * 1024;
/** Bounds a round's memory, and how long a sync can wait for a thread. */
const ROUND_BYTES = 16 * BLOCK_BYTES;

export interface PackerParts {
  /** The offset after the stream's last block. */
  packedEnd(stream: string): number;
  /** Records that are in the file, up to the one that reaches `maxBytes`. */
  read(stream: string, from: number, maxBytes: number): LogRecord[];
  /** Puts the blocks in their records' place, all or nothing. */
  store(blocks: Block[]): Promise<void>;
}

const bytesOf = (records: LogRecord[]): number => records.reduce((sum, { value }) => sum + value.length, 0);

/** Packs each stream's records as soon as they fill a block. */
export class Packer {
  readonly #parts: PackerParts;
  /** By stream, the bytes that are in no block yet. Infinity while that is not known. */
  readonly #unpacked = new Map<string, number>();
  #running: Promise<void> | undefined;
  #closed = false;

  constructor(parts: PackerParts) {
    this.#parts = parts;
  }

  /** The first call for a stream also packs what earlier processes left. */
  note(stream: string, added: LogRecord[]): void {
    const bytes = (this.#unpacked.get(stream) ?? Infinity) + bytesOf(added);
    this.#unpacked.set(stream, bytes);
    if (bytes >= BLOCK_BYTES) this.#running ??= this.#run();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#running;
  }

  async #run(): Promise<void> {
    // Whoever waits for the records that were noted goes first.
    await nextTurn();
    try {
      for (let round; !this.#closed && (round = this.#nextRound()).length > 0;)
        await this.#parts.store(await Promise.all(round));
    } catch {
      // The records stay as they were. Appends report a full disk and the alarm reports damage, and packing is tried
      // again once there is another block's worth.
      for (const stream of this.#unpacked.keys()) this.#unpacked.set(stream, 0);
    }
    this.#running = undefined;
  }

  #nextRound(): Promise<Block>[] {
    const runs: { stream: string; records: LogRecord[] }[] = [];
    let room = ROUND_BYTES;
    for (const [stream] of [...this.#unpacked].filter(([, bytes]) => bytes >= BLOCK_BYTES)) {
      if (room <= 0) break;
      // To the back of the line, so that a busy stream keeps no other waiting.
      this.#unpacked.delete(stream);
      this.#unpacked.set(stream, Infinity);
      for (let from = this.#parts.packedEnd(stream); room > 0;) {
        const records = this.#parts.read(stream, from, BLOCK_BYTES);
        const bytes = bytesOf(records);
        if (bytes < BLOCK_BYTES) {
          this.#unpacked.set(stream, bytes);
          break;
        }
        // A large record gets a block of its own, so that reading its neighbours stays quick.
        const large = bytes > 2 * BLOCK_BYTES && records.length > 1 ? records.splice(-1) : [];
        for (const run of [records, large]) if (run.length > 0) runs.push({ stream, records: run });
        from += records.length + large.length;
        room -= bytes;
      }
    }
    return runs.map(async ({ stream, records }) => ({
      stream,
      end: (records.at(-1) as LogRecord).offset + 1,
      packed: await packRecords(records),
    }));
  }
}
