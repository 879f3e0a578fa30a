// The vault's key encrypts only other keys: one for each scope, and the one of the keyed hashes.
import { createCipheriv, createDecipheriv } from 'node:crypto';
import { deriveKey } from '../../core/installation/tokens.ts';
import { fewRandomBytes } from '../random.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const ID_BYTES = 8;
export const KEY_BYTES = 32;
export const WRAPPED_KEY_BYTES = ID_BYTES + NONCE_BYTES + KEY_BYTES + TAG_BYTES;

/** The result opens only with the same `address`, so it cannot be moved to another row. */
export function encrypt(key: Buffer, address: string, plain: Buffer): Buffer {
  const nonce = fewRandomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(address));
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

/** Undefined if the key, the address or any byte is not the one that was encrypted. */
export function decrypt(key: Buffer, address: string, encrypted: Buffer): Buffer | undefined {
  try {
    const decipher = createDecipheriv(CIPHER, key, encrypted.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(address)).setAuthTag(encrypted.subarray(-TAG_BYTES));
    const plain = decipher.update(encrypted.subarray(NONCE_BYTES, -TAG_BYTES));
    decipher.final();
    return plain;
  } catch {
    return undefined;
  }
}

export function keyIdOf(secret: string): string {
  return deriveKey(secret, 'vault key id').toString('hex', 0, ID_BYTES);
}

/** The id of the vault's key that wrapped this one. */
export function wrapperOf(wrapped: Buffer): string {
  return wrapped.toString('hex', 0, ID_BYTES);
}

export interface VaultKeys {
  key: string;
  /** The key that a rotation moves to. */
  next?: string;
  /** Where they come from, for messages. */
  source: string;
}

export class Keyring {
  readonly id: string;
  readonly nextId: string | undefined;
  readonly source: string;
  readonly #keys = new Map<string, Buffer>();

  constructor({ key, next, source }: VaultKeys) {
    this.id = keyIdOf(key);
    this.nextId = next && keyIdOf(next);
    this.source = source;
    for (const secret of next ? [key, next] : [key]) this.#keys.set(keyIdOf(secret), deriveKey(secret, 'vault key'));
  }

  has(id: string): boolean {
    return this.#keys.has(id);
  }

  /** `owner` is what the key belongs to. `id` must be one that this keyring has. */
  wrap(id: string, owner: string, key: Buffer): Buffer {
    return Buffer.concat([Buffer.from(id, 'hex'), encrypt(this.#keys.get(id) as Buffer, owner, key)]);
  }

  unwrap(owner: string, wrapped: Buffer): Buffer | undefined {
    const wrapper = this.#keys.get(wrapperOf(wrapped));
    return wrapper && decrypt(wrapper, owner, wrapped.subarray(ID_BYTES));
  }
}
