// The vault's settings and keys, and opening it.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { recordedFingerprint, recordFingerprint } from '../bus/log/installation-notes.ts';
import type { Closable, Log } from '../bus/ports.ts';
import type { PostgresSettings } from '../bus/postgres/connection.ts';
import { briefCauseOf, causeOf, Fatal, sleep, type Runtime } from '../bus/runtime.ts';
import { badSetting, type Environment } from '../bus/settings.ts';
import { ThreadedVault } from '../bus/sqlite/threaded-vault.ts';
import { EncryptedVault } from '../bus/vault/encrypted.ts';
import type { VaultKeys } from '../bus/vault/keyring.ts';
import { lostVault, type LockOptions, type VaultPin } from '../bus/vault/lock.ts';
import type { Vault } from '../bus/vault/port.ts';
import type { PassdownError } from '../schemas/errors.ts';
import { hasSecret, keptSecret } from './secrets.ts';
import { urlSetting } from './settings.ts';

export const KEY_FILE = 'vault-key';
export const NEXT_KEY_FILE = 'vault-key.next';

const CHECK_EVERY_MS = 2000;

export interface ClusterVaultSettings extends PostgresSettings {
  keys: VaultKeys;
}

interface Opening extends Omit<LockOptions, 'keys'> {
  data: string;
  env: Environment;
  runtime: Runtime;
  own<T extends Closable>(part: T): T;
  vaultThread?: boolean;
}

export function newVaultKey(): string {
  return randomBytes(32).toString('hex');
}

function longEnough(key: string, source: string): string {
  if (key.length < 32) throw badSetting(source, 'must have at least 32 characters');
  return key;
}

/** Undefined without PASSDOWN_VAULT_KEY. */
export function vaultKeysOf(env: Environment): VaultKeys | undefined {
  const [key, next] = ['PASSDOWN_VAULT_KEY', 'PASSDOWN_VAULT_NEXT_KEY'].map((name) =>
    env[name] ? longEnough(env[name].trim(), name) : undefined,
  );
  if (next && !key) throw badSetting('PASSDOWN_VAULT_NEXT_KEY', 'needs PASSDOWN_VAULT_KEY, the key in use now');
  return key ? { key, next, source: 'PASSDOWN_VAULT_KEY' } : undefined;
}

/** Makes the key's file if there is none. */
export function keptKeys(data: string): VaultKeys {
  const read = (file: string): string => longEnough(keptSecret(data, file, undefined, newVaultKey), join(data, file));
  const next = existsSync(join(data, NEXT_KEY_FILE)) ? read(NEXT_KEY_FILE) : undefined;
  return { key: read(KEY_FILE), next, source: join(data, KEY_FILE) };
}

/** Undefined without PASSDOWN_VAULT_URL. Like the topics and Redis's keys, the schema is named by the prefix. */
export function postgresSettingsOf(env: Environment, prefix: string): PostgresSettings | undefined {
  const url = urlSetting(env, 'PASSDOWN_VAULT_URL', ['postgres', 'postgresql']);
  return url ? { url, schema: prefix.replace(/\.$/, '') } : undefined;
}

export function clusterVaultSettingsOf(env: Environment, prefix: string): ClusterVaultSettings | undefined {
  const postgres = postgresSettingsOf(env, prefix);
  if (!postgres) return undefined;
  const keys = vaultKeysOf(env);
  if (!keys) throw badSetting('PASSDOWN_VAULT_KEY', 'is required when PASSDOWN_VAULT_URL is set');
  return { ...postgres, keys };
}

export function missingVaultUrl(): PassdownError {
  return badSetting('PASSDOWN_VAULT_URL', 'is required on a cluster whose policy has `vault`');
}

export function missingVaultKey(data: string): Fatal {
  return new Fatal(
    `The vault's key is missing: there is no ${join(data, KEY_FILE)} and no PASSDOWN_VAULT_KEY. ` +
      'Restore it. Without it the contents of the vault cannot be read',
  );
}

/** With `adopt`, whatever vault is found or made becomes the installation's. */
export function pinIn(log: Log, adopt = false): VaultPin {
  return {
    recorded: async () => (adopt ? undefined : recordedFingerprint(log, 'vault')),
    record: (fingerprint) => recordFingerprint(log, { name: 'vault', fingerprint, replaces: adopt }),
  };
}

/** A vault that exists is checked now. Otherwise its file and its key are made when it is first written to. */
export async function openEmbeddedVault({
  data,
  env,
  runtime,
  own,
  vaultThread,
  ...lock
}: Opening): Promise<EncryptedVault> {
  const { SqliteVault } = await import('../bus/sqlite/vault.ts');
  const [path, given] = [join(data, 'vault.db'), vaultKeysOf(env)];
  // Read once, because a second reading could find the file gone, and make another key.
  let keys = given;
  const options = { ...lock, keys: () => (keys ??= keptKeys(data)) };
  const threaded = vaultThread ? new ThreadedVault(path, options) : undefined;
  const put: Vault['put'] | undefined = threaded && ((write) => threaded.put(write, runtime.now()));
  const vault = own(new EncryptedVault(threaded ?? new SqliteVault(path, lock.onFatal), runtime, options, put));
  if (!vault.inUse) {
    if (await lock.pin?.recorded()) throw lostVault('missing');
    return vault;
  }
  if (!hasSecret(data, KEY_FILE, given?.key)) throw missingVaultKey(data);
  await vault.lock.verify();
  return vault;
}

/**
 * Does not wait for a PostgreSQL that is away, so that deadlines go on. The key is checked now if it can be, and then
 * again and again, because another process may rotate it.
 */
export async function openClusterVault(
  { keys, ...settings }: ClusterVaultSettings,
  { runtime, own, installation, pin, onFatal }: Opening,
): Promise<{ vault: EncryptedVault; warnings(): string[] }> {
  const [{ PostgresConnection }, { PostgresVault }] = await Promise.all([
    import('../bus/postgres/connection.ts'),
    import('../bus/postgres/vault.ts'),
  ]);
  const connection = new PostgresConnection(settings, runtime);
  const storage = new PostgresVault(connection, settings.schema);
  const vault = own(new EncryptedVault(storage, runtime, { installation, pin, onFatal, keys: () => keys }));
  let fault: string | undefined;
  const check = async (): Promise<void> => {
    try {
      await vault.lock.verify();
      fault = undefined;
    } catch (error) {
      if (error instanceof Fatal) throw error;
      // The connection logs its own trouble. This is a server that answers, and refuses the vault's statements.
      const found = connection.trouble ? undefined : briefCauseOf(error);
      if (found && found !== fault) runtime.logger.warn(causeOf(error), 'cannot use the vault');
      fault = found;
    }
  };
  await check();
  const stop = new AbortController();
  const watch = async (): Promise<void> => {
    while ((await sleep(runtime, CHECK_EVERY_MS, stop.signal), !stop.signal.aborted)) await check();
  };
  watch().catch((error: unknown) => stop.signal.aborted || onFatal(error));
  own({ close: async () => stop.abort() });
  const warnings = (): string[] =>
    connection.trouble ? [`The vault cannot be reached: ${connection.trouble}`] : fault ? [fault] : [];
  return { vault, warnings };
}
