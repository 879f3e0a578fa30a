// What stays in the folder and must be given to the cluster's processes. A key that the settings name is checked first.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fingerprintIn } from '../../bus/log/installation-notes.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import type { Source } from '../../bus/migration/move.ts';
import { Fatal } from '../../bus/runtime.ts';
import type { Environment } from '../../bus/settings.ts';
import { Keyring } from '../../bus/vault/keyring.ts';
import { fingerprintOfVault, hashKeyOf, lostVault } from '../../bus/vault/lock.ts';
import { keyringOf, parseLedgerKeys } from '../../core/proofs/keyring.ts';
import { signersOf } from '../../core/proofs/note.ts';
import type { InstallationNote } from '../../schemas/installation-notes.ts';
import { fingerprintOf } from '../secrets.ts';
import { KEY_FILE, keptKeys, missingVaultKey, NEXT_KEY_FILE, vaultKeysOf } from '../vault.ts';

export interface NeededKey {
  setting: string;
  /** The file that holds its value. Left out if the embedded server had it from the same variable. */
  file?: string;
  needed_by: 'every process' | 'the ledger' | 'the notifier';
}

interface Key extends Required<NeededKey> {
  /** Whether this is the value that the installation has used. Undefined if the log cannot tell. */
  isOwn(value: string, source: string): boolean | undefined;
}

const textOf = (path: string): string | undefined => (existsSync(path) ? readFileSync(path, 'utf8').trim() : undefined);

function checked({ isOwn, setting, file, needed_by }: Key, env: Environment): NeededKey {
  const [given, kept] = [env[setting]?.trim(), textOf(file)];
  const keptIsOwn = kept !== undefined && isOwn(kept, file) !== false;
  // Where the log cannot tell, the file is taken to be right.
  if (given && !(isOwn(given, setting) ?? (kept ?? given) === given)) {
    throw new Fatal(
      `${setting} is not the one that this installation has used. ` +
        (keptIsOwn ? `Set it to the contents of ${file}` : 'Give it the value that the embedded server had'),
    );
  }
  return { setting, file: keptIsOwn ? file : undefined, needed_by };
}

async function vaultKey(
  { name: data, vault }: Source,
  notes: InstallationNote[],
  env: Environment,
): Promise<NeededKey[]> {
  const [header, recorded] = [await vault?.header(), fingerprintIn(notes, 'vault')];
  if (!header) {
    if (recorded) throw lostVault('missing');
    return [];
  }
  const [given, file] = [vaultKeysOf(env), join(data, KEY_FILE)];
  if (header.retiring !== null || existsSync(join(data, NEXT_KEY_FILE)))
    throw new Fatal("A rotation of the vault's key was cut short. Run `passdown vault rotate` on the folder first");
  if (!given && !existsSync(file)) throw missingVaultKey(data);
  const isOwn = (key: string, source: string): boolean =>
    new Keyring({ key, source }).unwrap(header.installation, header.hashKey) !== undefined;
  const needed = checked({ setting: 'PASSDOWN_VAULT_KEY', file, needed_by: 'every process', isOwn }, env);
  const hashKey = hashKeyOf(header, new Keyring(given ?? keptKeys(data)));
  if (recorded && recorded !== fingerprintOfVault(hashKey)) throw lostVault('not the one that it has used');
  return [needed];
}

/** Throws if the settings give a key that is not the installation's, or if the vault does not open. */
export async function neededKeys(folder: Source, notes: InstallationNote[], env: Environment): Promise<NeededKey[]> {
  const { name: data, log, installation } = folder;
  const byFingerprint = (name: string): Pick<Key, 'file' | 'isOwn'> => {
    const recorded = fingerprintIn(notes, name);
    return { file: join(data, name), isOwn: (value) => (recorded ? recorded === fingerprintOf(value) : undefined) };
  };
  const signed = await log.end(TOPIC.checkpoints, 0);
  const [checkpoint] = signed > 0 ? await log.read(TOPIC.checkpoints, 0, signed - 1, 1) : [];
  const hasSigned: Key['isOwn'] = (value, source) => {
    const { verifiers } = keyringOf(installation.id, parseLedgerKeys(value, source));
    return checkpoint && signersOf(checkpoint.value.toString(), verifiers).length > 0;
  };
  const keys: Key[] = [
    { setting: 'PASSDOWN_SECRET', needed_by: 'every process', ...byFingerprint('secret') },
    { setting: 'PASSDOWN_LEDGER_KEY', needed_by: 'the ledger', file: join(data, 'ledger.key'), isOwn: hasSigned },
    { setting: 'PASSDOWN_WEBHOOK_SECRET', needed_by: 'the notifier', ...byFingerprint('webhook-secret') },
  ];
  return [...keys.map((key) => checked(key, env)), ...(await vaultKey(folder, notes, env))];
}

/** The first release recorded no fingerprint. Without one, a cluster that was given a new secret would take it. */
export function secretNotes({ name: data }: Source, notes: InstallationNote[]): InstallationNote[] {
  const kept = textOf(join(data, 'secret'));
  if (kept === undefined || fingerprintIn(notes, 'secret') !== undefined) return [];
  return [{ v: 1, type: 'key', name: 'secret', fingerprint: fingerprintOf(kept), replaces: false }];
}
