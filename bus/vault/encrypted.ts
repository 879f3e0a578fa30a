// The vault, on either database.
import { isAttachment } from '../../core/proofs/contents.ts';
import { addressOf, type Content } from '../../core/vault/pointers.ts';
import type { Runtime } from '../runtime.ts';
import { ChunkedAttachments } from './attachments.ts';
import { EncryptedItems } from './items.ts';
import { VaultLock, type LockOptions } from './lock.ts';
import type { KeyedHash, Reading, Scope, ScopeState, Settlement, Vault, VaultWrite } from './port.ts';
import type { VaultStorage } from './storage.ts';
import { onePerRow, rowsOf, valuesIn } from './value-rows.ts';

export class EncryptedVault implements Vault {
  readonly storage: VaultStorage;
  readonly lock: VaultLock;
  readonly attachments: ChunkedAttachments;
  readonly #items: EncryptedItems;
  readonly #putElsewhere: Vault['put'] | undefined;

  /** With `putElsewhere`, values are encrypted and written by that, and not on this thread. */
  constructor(storage: VaultStorage, runtime: Runtime, options: LockOptions, putElsewhere?: Vault['put']) {
    this.#putElsewhere = putElsewhere;
    this.storage = storage;
    this.lock = new VaultLock(storage, options);
    this.#items = new EncryptedItems(storage, this.lock, runtime);
    this.attachments = new ChunkedAttachments(storage, this.lock, this.#items, runtime);
  }

  get inUse(): boolean {
    return this.storage.exists;
  }

  async keyedHash(): Promise<KeyedHash> {
    return (await this.lock.unlocked()).keyedHash;
  }

  async put(write: VaultWrite): Promise<'written' | 'erased'> {
    if (this.#putElsewhere) {
      await this.lock.unlocked();
      return this.#putElsewhere(write);
    }
    const { scope, task_id, partition, subjects, contents } = write;
    return this.#items.write({ scope, task_id, partition, subjects, items: rowsOf(contents) });
  }

  async get(pointers: string[]): Promise<Reading[]> {
    const rows = onePerRow(pointers);
    const contents = new Map<string, Content>();
    const erased = new Set<string>();
    (await this.#items.read(rows.map(addressOf))).forEach((plain, index) => {
      const pointer = rows[index] as string;
      if (plain === 'erased') erased.add(addressOf(pointer).scope);
      else if (plain !== 'damaged') for (const [own, content] of valuesIn(plain, pointer)) contents.set(own, content);
    });
    return pointers.map((own) => contents.get(own) ?? (erased.has(addressOf(own).scope) ? 'erased' : 'damaged'));
  }

  async settle(partition: number, { progress, logged, erased }: Settlement): Promise<void> {
    if (!this.inUse && logged.length + erased.length === 0) return;
    await this.lock.unlocked();
    if (erased.length > 0) await this.#items.erase([...new Map(erased.map((each) => [each.scope, each])).values()]);
    const addresses = onePerRow(logged.filter((name) => !isAttachment(name))).map(addressOf);
    for (const id of new Set(logged.filter(isAttachment))) addresses.push(...(await this.attachments.addressesOf(id)));
    await this.storage.advance(partition, progress, addresses);
  }

  async progress(partition: number): Promise<string | undefined> {
    return (await this.#used())?.progress(partition);
  }

  async sweep(partition: number, beforeMs: number): Promise<number> {
    return (await this.#used())?.sweep(partition, beforeMs) ?? 0;
  }

  async scope(scope: string): Promise<ScopeState | undefined> {
    return (await this.#used())?.scope(scope);
  }

  async scopesAbout(subjectDigest: string): Promise<Scope[]> {
    return (await this.#used())?.scopesAbout(subjectDigest) ?? [];
  }

  async scopesIdle(partition: number, query: Parameters<Vault['scopesIdle']>[1]): Promise<Scope[]> {
    return (await this.#used())?.scopesIdle(partition, query) ?? [];
  }

  async close(): Promise<void> {
    await this.#items.drained();
    await this.storage.close();
  }

  /** The storage, once it is known to be this installation's. Undefined if asking would make its file. */
  async #used(): Promise<VaultStorage | undefined> {
    if (!this.inUse) return undefined;
    await this.lock.unlocked();
    return this.storage;
  }
}
