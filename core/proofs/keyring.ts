// The ledger's keys. Every secret key signs, so an auditor who holds only the old one can verify until it is retired.
import { PassdownError } from '../../schemas/errors.ts';
import { publicKeyOf, signerOf, verifierOf, type Signer, type Verifier } from './note.ts';

const RETIRED = 'retired:';

export interface LedgerKeys {
  /** Ed25519 seeds, the newest first. There is at least one. */
  seeds: Buffer[];
  /** Public keys that sign no more. They are still given to auditors, for old checkpoints. */
  retired: Buffer[];
}

export interface Keyring {
  signers: Signer[];
  /** The signers, and then the retired keys. */
  verifiers: Verifier[];
}

/** Entries are parted by commas or white space: a seed as 64 hex digits, or `retired:` and a public key likewise. */
export function parseLedgerKeys(text: string, where: string): LedgerKeys {
  const entries = [...new Set(text.toLowerCase().match(/[^\s,]+/g))];
  const hex = (entry: string): Buffer => Buffer.from(entry.slice(-64), 'hex');
  const seeds = entries.filter((entry) => /^[0-9a-f]{64}$/.test(entry)).map(hex);
  const retired = entries.filter((entry) => /^retired:[0-9a-f]{64}$/.test(entry)).map(hex);
  if (seeds.length > 0 && seeds.length + retired.length === entries.length) return { seeds, retired };
  const message = `${where} must hold 64 hex digits, or the list of keys that \`passdown ledger rotate\` wrote`;
  throw new PassdownError('invalid_setting', message);
}

export function ledgerKeysText({ seeds, retired }: LedgerKeys): string {
  return [...seeds.map((seed) => seed.toString('hex')), ...retired.map((key) => RETIRED + key.toString('hex'))].join();
}

/** Forgets every secret but the newest. */
export function retireOlder({ seeds, retired }: LedgerKeys): LedgerKeys {
  return { seeds: seeds.slice(0, 1), retired: [...seeds.slice(1).map(publicKeyOf), ...retired] };
}

export function keyringOf(installation: string, { seeds, retired }: LedgerKeys): Keyring {
  const name = `passdown/${installation}`;
  const signers = seeds.map((seed) => signerOf(name, seed));
  return { signers, verifiers: [...signers, ...retired.map((key) => verifierOf(name, key))] };
}
