// The thread that `ThreadedVault` starts. It has the vault's file, and encrypts the values that are put.
import { parentPort, workerData, type MessagePort } from 'node:worker_threads';
import { realRuntime } from '../runtime.ts';
import { EncryptedItems } from '../vault/items.ts';
import type { VaultKeys } from '../vault/keyring.ts';
import { VaultLock } from '../vault/lock.ts';
import { rowsOf } from '../vault/value-rows.ts';
import { connect, failureOf, type Answer, type Call, type ThreadMethods } from './vault-messages.ts';
import { SqliteVault } from './vault.ts';

const { path, installation } = workerData as { path: string; installation: string };
let keys: VaultKeys | undefined;
/** By the server's clock, at its last call that needs it. */
let nowMs = 0;
const onFatal = (error: unknown): void => send([undefined, storage.exists, undefined, failureOf(error)]);
const storage = new SqliteVault(path, onFatal);
const lock = new VaultLock(storage, { installation, keys: () => keys as VaultKeys, onFatal });
const items = new EncryptedItems(storage, lock, { ...realRuntime(), now: () => nowMs });

const own: Pick<ThreadMethods, 'takeKeys' | 'put' | 'erase' | 'close'> = {
  takeKeys: async (given) => void (keys = given),
  put: ({ contents, ...write }, atMs) => ((nowMs = atMs), items.write({ items: rowsOf(contents), ...write })),
  // So that it forgets the scopes' keys too.
  erase: (scopes, atMs) => ((nowMs = atMs), items.erase(scopes)),
  close: () => items.drained().then(() => storage.close()),
};

async function answer([id, method, args]: Call): Promise<void> {
  const target = (method in own ? own : storage) as unknown as Record<Call[1], (...args: unknown[]) => unknown>;
  try {
    const value = await target[method](...args);
    send([id, storage.exists, value]);
  } catch (error) {
    send([id, storage.exists, undefined, failureOf(error)]);
  }
}

const send = connect<Answer, Call>(parentPort as MessagePort, (call) => void answer(call));
