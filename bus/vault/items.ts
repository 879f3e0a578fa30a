// Encrypts items under their scope's own random key, and groups writes into commits.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { ContentAddress } from '../../core/vault/pointers.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { fewRandomBytes } from '../random.ts';
import { sleep, type Runtime } from '../runtime.ts';
import { decrypt, encrypt, KEY_BYTES, wrapperOf } from './keyring.ts';
import type { Unlocked, VaultLock } from './lock.ts';
import type { Scope } from './port.ts';
import type { Item, ScopeWrite, VaultStorage } from './storage.ts';

const COMMIT_BYTES = 2 * 1024 * 1024;
const CACHED_KEYS = 10_000;
const MAX_REST_MS = 10;

export interface PlainWrite extends Scope {
  subjects: string[];
  items: Item[];
}

interface Waiting {
  write: PlainWrite;
  resolve(outcome: 'written' | 'erased'): void;
  reject(error: unknown): void;
}

interface ScopeKey {
  key: Buffer;
  wrapped: Buffer;
}

function newKey({ keyring, header }: Unlocked, scope: string): ScopeKey {
  const key = fewRandomBytes(KEY_BYTES);
  return { key, wrapped: keyring.wrap(wrapperOf(header.hashKey), scope, key) };
}

/** For the cache. A small `Buffer` would keep the whole pool that it was cut from in memory. */
const packed = ({ key, wrapped }: ScopeKey): string => key.toString('latin1') + wrapped.toString('latin1');

function unpacked(text: string): ScopeKey {
  const bytes = Buffer.from(text, 'latin1');
  return { key: bytes.subarray(0, KEY_BYTES), wrapped: bytes.subarray(KEY_BYTES) };
}

/** The writes to one scope as one, with each item and subject once. */
function encrypted(group: Waiting[], { key, wrapped }: ScopeKey): ScopeWrite {
  const { scope, task_id, partition } = (group[0] as Waiting).write;
  const items = new Map<string, Item>();
  for (const { digest, kind, count, bytes } of group.flatMap(({ write }) => write.items))
    if (!items.has(digest)) items.set(digest, { digest, kind, count, bytes: encrypt(key, digest, bytes) });
  const subjects = [...new Set(group.flatMap(({ write }) => write.subjects))];
  return { scope, task_id, partition, key: wrapped, subjects, items: [...items.values()] };
}

export class EncryptedItems {
  readonly #storage: VaultStorage;
  readonly #lock: VaultLock;
  readonly #runtime: Runtime;
  /** Only a guess at each scope's key, which saves a read. The storage refuses a write under a wrong one. */
  readonly #keys = new LRUCache<string, string>({ max: CACHED_KEYS });
  #waiting: Waiting[] = [];
  #writing: Promise<void> | undefined;

  constructor(storage: VaultStorage, lock: VaultLock, runtime: Runtime) {
    this.#storage = storage;
    this.#lock = lock;
    this.#runtime = runtime;
  }

  write(write: PlainWrite): Promise<'written' | 'erased'> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ write, resolve, reject });
      this.#writing ??= this.#writeAll();
    });
  }

  async read(addresses: ContentAddress[]): Promise<(Buffer | 'erased' | 'damaged')[]> {
    if (addresses.length === 0 || !this.#storage.exists) return addresses.map(() => 'damaged');
    const { keyring } = await this.#lock.unlocked();
    const keys = new Map<string, Buffer | undefined>();
    const readings = (await this.#storage.read(addresses)).map(({ key: wrapped, bytes }, index) => {
      const { scope, digest } = addresses[index] as ContentAddress;
      if (wrapped === null) return 'erased';
      if (!wrapped || !bytes) return 'damaged';
      if (!keys.has(scope)) keys.set(scope, keyring.unwrap(scope, wrapped));
      const key = keys.get(scope);
      return (key && decrypt(key, digest, bytes)) ?? 'damaged';
    });
    // A key that does not open may have been rotated by another process, which is no damage.
    if ([...keys.values()].includes(undefined)) await this.#lock.refresh();
    return readings;
  }

  async erase(scopes: Scope[]): Promise<void> {
    await this.#storage.erase(scopes, this.#runtime.now());
    for (const { scope } of scopes) this.#keys.delete(scope);
  }

  async drained(): Promise<void> {
    await this.#writing;
  }

  async #writeAll(): Promise<void> {
    await nextTurn();
    while (this.#waiting.length > 0) {
      const batch = this.#nextBatch();
      const [began, tookAll] = [this.#runtime.monotonic(), this.#waiting.length === 0];
      try {
        await this.#commit(batch);
        // A commit costs much more than a write in it. So after a shared one, the next writes gather for a moment.
        if (batch.length > 1 && tookAll)
          await sleep(this.#runtime, Math.min(this.#runtime.monotonic() - began, MAX_REST_MS));
      } catch (error) {
        // Those behind it fail too. Otherwise each batch would wait out a timeout of its own.
        for (const { reject } of [...batch, ...this.#waiting.splice(0)]) reject(error);
      }
    }
    this.#writing = undefined;
  }

  #nextBatch(): Waiting[] {
    let bytes = 0;
    const last = this.#waiting.findIndex(({ write }) => {
      for (const item of write.items) bytes += item.bytes.length;
      return bytes >= COMMIT_BYTES;
    });
    return this.#waiting.splice(0, last < 0 ? Infinity : last + 1);
  }

  async #commit(batch: Waiting[]): Promise<void> {
    const unlocked = await this.#lock.unlocked();
    const groups = new Map<string, { key: ScopeKey; group: Waiting[] }>();
    for (const waiting of batch) {
      const { scope } = waiting.write;
      if (!groups.has(scope)) {
        const known = this.#keys.get(scope);
        groups.set(scope, { key: known ? unpacked(known) : newKey(unlocked, scope), group: [] });
      }
      groups.get(scope)?.group.push(waiting);
    }
    const writes = [...groups.values()].map(({ group, key }) => encrypted(group, key));
    const written = await this.#storage.write(writes, unlocked.header, this.#runtime.now());
    for (const [scope, { key, group }] of groups) {
      if (!written.has(scope)) continue;
      if (!this.#keys.has(scope)) this.#keys.set(scope, packed(key));
      for (const { resolve } of group) resolve('written');
      groups.delete(scope);
    }
    if (groups.size > 0) await this.#retry([...groups].map(([scope, { group }]) => [scope, group]));
  }

  /** Each of these scopes is erased or has another key, or the header has changed. */
  async #retry(refused: [scope: string, group: Waiting[]][]): Promise<void> {
    const found = await this.#storage.read(refused.map(([scope]) => ({ scope, digest: '' })));
    const { keyring } = await this.#lock.refresh();
    const again = refused.flatMap(([scope, group], index) => {
      const wrapped = found[index]?.key;
      const key = wrapped && keyring.unwrap(scope, wrapped);
      if (wrapped && key) this.#keys.set(scope, packed({ key, wrapped }));
      else this.#keys.delete(scope);
      if (key || wrapped === undefined) return group;
      for (const { resolve, reject } of group) {
        if (wrapped === null) resolve('erased');
        else reject(new PassdownError('content_damaged', "The key of this task's contents is damaged in the vault"));
      }
      return [];
    });
    this.#waiting = [...again, ...this.#waiting];
  }
}
