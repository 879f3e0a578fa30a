import { HASH_BYTES } from '../../../core/proofs/merkle.ts';

class File {
  #buffer = Buffer.alloc(0);
  length = 0;

  write(data, at) {
    this.length = Math.max(this.length, at + data.length);
    if (this.length > this.#buffer.length) this.#buffer = Buffer.concat([this.#buffer], 2 * this.length);
    data.copy(this.#buffer, at);
  }

  read(at, length) {
    if (at + length > this.length) throw new Error('A ledger file is shorter than its catalog says');
    return Buffer.from(this.#buffer.subarray(at, at + length));
  }
}

/** One ledger replica's files and catalog. They outlive its processes. */
export class MemoryDisk {
  #random;
  #shards;

  constructor(random, shards) {
    this.#random = random;
    this.#shards = Array.from({ length: shards }, () => ({ records: new File(), hashes: new File(), heads: [] }));
  }

  catalog = {
    head: (shard) => this.#shards[shard].heads.at(-1),
    commit: (shard, { head }) => {
      const { heads } = this.#shards[shard];
      if (head.progress.position > (heads.at(-1)?.progress.position ?? -1)) heads.push(head);
    },
  };

  filesOf(shard, process) {
    const { records, hashes } = this.#shards[shard];
    return {
      folder: `memory/${shard}`,
      holds: async (bytes, count) => records.length >= bytes && hashes.length >= count * HASH_BYTES,
      write: (lines, atByte, nodes, atHash) =>
        process.call('disk.write', async () => {
          records.write(Buffer.concat(lines), atByte);
          hashes.write(Buffer.concat(nodes), atHash * HASH_BYTES);
        }),
      hashesAt: async (positions) => positions.map((position) => hashes.read(position * HASH_BYTES, HASH_BYTES)),
      recordsAt: async (start, length) => records.read(start, length),
    };
  }

  /** The catalog forgets its last commits, and what lies past its head is torn. */
  cutPower() {
    for (const { records, heads } of this.#shards) {
      heads.length = Math.max(0, heads.length - this.#random.between(0, 2));
      const tornAt = this.#random.between(heads.at(-1)?.bytes ?? 0, records.length);
      records.write(Buffer.alloc(records.length - tornAt), tornAt);
    }
  }

  /** What an export of the shard would hold. */
  bytesOf(shard) {
    return this.#shards[shard].records.read(0, this.catalog.head(shard)?.bytes ?? 0);
  }
}
