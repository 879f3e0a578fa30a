import { setMaxListeners } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Bus } from '../../bus/bus.ts';
import type { Closable } from '../../bus/ports.ts';
import { retryForever } from '../../bus/runtime.ts';
import { shardName } from '../../core/proofs/checkpoint.ts';
import { keyringOf, type Keyring, type LedgerKeys } from '../../core/proofs/keyring.ts';
import { Catalog } from './catalog.ts';
import { CheckpointSigner } from './checkpoint-signer.ts';
import { ShardFiles } from './shard-files.ts';
import { LedgerShard } from './shard.ts';

export interface LedgerOptions {
  folder: string;
  keys: LedgerKeys;
  onFatal(error: unknown): void;
}

export interface Ledger extends Closable {
  shards: LedgerShard[];
  checkpointSigners: CheckpointSigner[];
  catalog: Catalog;
  keyring: Keyring;
}

/** Every ledger keeps every shard. Replicas compute the same bytes, so they need no coordination. */
export async function startLedger(bus: Bus, { folder, keys, onFatal }: LedgerOptions): Promise<Ledger> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const catalog = new Catalog(join(folder, 'catalog.db'), onFatal);
  const files = await Promise.all(
    bus.partitions.map((index) => ShardFiles.open(join(folder, shardName(index)), index, catalog)),
  );
  const keyring = keyringOf(bus.installation.id, keys);
  const shards = files.map((own, index) => new LedgerShard(bus, index, own, catalog));
  const checkpointSigners = shards.map((shard) => new CheckpointSigner(bus, shard, keyring, onFatal));
  const stop = new AbortController();
  // Every shard and checkpoint signer listens to this signal.
  setMaxListeners(0, stop.signal);
  let running: Promise<void>[] = [];
  const close = async (): Promise<void> => {
    stop.abort();
    await Promise.all(running);
    await Promise.all(files.map((own) => own.close()));
    await catalog.close();
  };
  try {
    for (const shard of shards) await retryForever(bus.runtime, 'check the ledger', stop.signal, () => shard.check());
  } catch (error) {
    await close();
    throw error;
  }
  const compress = async (): Promise<void> => {
    for (const own of files)
      await retryForever(bus.runtime, 'compress old records', stop.signal, () => own.compressPlainFile(stop.signal));
  };
  running = [...[...shards, ...checkpointSigners].map((part) => part.run(stop.signal)), compress()].map((work) =>
    work.catch((error: unknown) => (stop.signal.aborted ? undefined : onFatal(error))),
  );
  return { shards, checkpointSigners, catalog, keyring, close };
}
