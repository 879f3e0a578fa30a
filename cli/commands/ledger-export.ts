import { createWriteStream } from 'node:fs';
import { mkdir, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { shardName } from '../../core/proofs/checkpoint.ts';
import type { Checkpoints } from '../../schemas/ledger.ts';
import { print, type JsonOption } from '../output.ts';
import { Remote } from '../remote.ts';

/** An earlier export in the folder is replaced a shard at a time, and only by a whole one. */
export async function exportTo(remote: Remote, out: string): Promise<{ shards: number; records: number }> {
  const { shards } = await remote.get<Checkpoints>('/v1/ledger/checkpoints');
  for (const { shard, bytes, checkpoint } of shards) {
    const folder = join(out, shardName(shard));
    const partial = join(folder, 'records.partial');
    await mkdir(folder, { recursive: true });
    await pipeline(
      await remote.stream(`/v1/ledger/shards/${shard}/records?to_byte=${bytes}`),
      createWriteStream(partial),
    );
    if ((await stat(partial)).size !== bytes)
      throw new Error(`The download of ${shardName(shard)} was cut short; run it again`);
    await rename(partial, join(folder, 'records.jsonl'));
    await writeFile(join(folder, 'checkpoint'), checkpoint);
  }
  return { shards: shards.length, records: shards.reduce((sum, { size }) => sum + size, 0) };
}

export async function exportLedger(options: JsonOption & { out: string }): Promise<void> {
  const { shards, records } = await exportTo(new Remote(), options.out);
  print(
    options,
    { out: options.out, shards, records },
    `Exported ${records} records in ${shards} shard(s) to ${options.out}`,
  );
}
