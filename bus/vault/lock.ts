// Checks that a vault is this installation's and that this process has its key.
import { createHmac, hash, randomBytes } from 'node:crypto';
import { PassdownError } from '../../schemas/errors.ts';
import { briefCauseOf, Fatal } from '../runtime.ts';
import { KEY_BYTES, Keyring, wrapperOf, type VaultKeys } from './keyring.ts';
import type { KeyedHash } from './port.ts';
import type { Header, VaultStorage } from './storage.ts';

export interface Unlocked {
  header: Header;
  keyring: Keyring;
  hashKey: Buffer;
  keyedHash: KeyedHash;
}

/** The log's note of which vault is the installation's, so that a lost one is never taken for a new one. */
export interface VaultPin {
  recorded(): Promise<string | undefined>;
  /** Resolves with the fingerprint that counts afterwards. */
  record(fingerprint: string): Promise<string | undefined>;
}

export function lostVault(found: 'missing' | 'not the one that it has used'): Fatal {
  return new Fatal(
    `This installation's vault is ${found}. Check the settings, or restore it from a backup. To go on without the ` +
      'contents that it held, run `passdown vault adopt`',
  );
}

export function fingerprintOfVault(hashKey: Buffer): string {
  return createHmac('sha256', hashKey).update('fingerprint').digest('hex').slice(0, 32);
}

/** Throws `Fatal` unless the keyring has every key that the vault needs. */
export function hashKeyOf(header: Header, keyring: Keyring): Buffer {
  const hashKey = keyring.unwrap(header.installation, header.hashKey);
  if (header.retiring !== null && !(hashKey && keyring.has(header.retiring))) {
    throw new Fatal(
      `The vault's key is being rotated from ${header.retiring} to ${wrapperOf(header.hashKey)}, and both are needed ` +
        'until `passdown vault rotate` has finished: set PASSDOWN_VAULT_KEY and PASSDOWN_VAULT_NEXT_KEY',
    );
  }
  if (!hashKey) {
    throw new Fatal(
      `${keyring.source} is not the vault's key: its id is ${keyring.id}, and the vault needs ` +
        `${wrapperOf(header.hashKey)}. Restore the right key. Without it the contents cannot be read`,
    );
  }
  return hashKey;
}

export interface LockOptions {
  installation: string;
  pin?: VaultPin;
  /** Called when the vault is first used, so that a vault that is never used needs no key. */
  keys(): VaultKeys;
  /** The vault has proved to be another's, or to have another key. */
  onFatal(error: unknown): void;
}

export class VaultLock {
  readonly #storage: VaultStorage;
  readonly #options: LockOptions;
  #keyring: Keyring | undefined;
  #unlocked: Unlocked | undefined;
  #unlocking: Promise<Unlocked> | undefined;

  constructor(storage: VaultStorage, options: LockOptions) {
    this.#storage = storage;
    this.#options = options;
  }

  /** Reads the header, or writes the first one. Throws `Fatal` if this process must not use the vault. */
  async verify(): Promise<Unlocked> {
    const { installation, keys, pin } = this.#options;
    // Read before the header, which another process may be making: it records the fingerprint afterwards.
    const recorded = this.#unlocked ? undefined : await pin?.recorded();
    const keyring = (this.#keyring ??= new Keyring(keys()));
    const header = await this.#storage.header();
    if (!header) {
      if (this.#unlocked ?? recorded) throw lostVault('missing');
      const hashKey = keyring.wrap(keyring.id, installation, randomBytes(KEY_BYTES));
      await this.#storage.createHeader({ installation, hashKey, retiring: null });
      return this.verify();
    }
    if (header.installation !== installation) {
      throw new Fatal(
        `The vault belongs to the installation ${header.installation}, and this one is ${installation}. ` +
          'Each installation needs a vault of its own',
      );
    }
    const hashKey = hashKeyOf(header, keyring);
    const fingerprint = fingerprintOfVault(hashKey);
    const known = this.#unlocked
      ? fingerprintOfVault(this.#unlocked.hashKey)
      : (recorded ?? (await pin?.record(fingerprint)));
    if (known !== undefined && known !== fingerprint) throw lostVault('not the one that it has used');
    // SHA-512/256 resists length extension, so a key in front serves as an HMAC would, in one call.
    const prefix = hashKey.toString('hex');
    const keyedHash: KeyedHash = (purpose, text) => hash('sha512-256', `${prefix}${purpose}\n${text}`);
    return (this.#unlocked = { header, keyring, hashKey, keyedHash });
  }

  /** `verify` for a process that is running: it is told to stop, and the caller to try again, perhaps elsewhere. */
  async refresh(): Promise<Unlocked> {
    try {
      return await this.verify();
    } catch (error) {
      if (error instanceof PassdownError) throw error;
      if (!(error instanceof Fatal))
        throw new PassdownError('unavailable', `The vault cannot be checked against the log: ${briefCauseOf(error)}`);
      this.#options.onFatal(error);
      throw new PassdownError('unavailable', 'This process cannot use the vault, and is stopping. Its log says why');
    }
  }

  async unlocked(): Promise<Unlocked> {
    return this.#unlocked ?? (this.#unlocking ??= this.refresh().finally(() => (this.#unlocking = undefined)));
  }
}
