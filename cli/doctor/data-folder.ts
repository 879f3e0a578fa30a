import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { REMEDY } from '../../bus/sqlite/damage.ts';
import { checkFile } from '../../bus/sqlite/inspect.ts';
import { hasSecret, lostSecret } from '../../server/secrets.ts';
import { hasIntactBlocks } from '../../services/ledger/catalog.ts';
import type { SetUp } from './check.ts';

const KEY_FILES = ['secret', 'ledger.key', 'webhook-secret', 'vault-key', 'vault-key.next'];
const DATABASES = {
  'log.db': REMEDY.log,
  'store.db': REMEDY.store,
  'vault.db': REMEDY.vault,
  'ledger/catalog.db': REMEDY.catalog,
};

export function dataFolder({ data, env }: SetUp): string {
  if (!existsSync(data)) return `${data} will be made at the first start`;
  if (!statSync(data).isDirectory()) throw new Error(`${data} is not a folder`);
  accessSync(data, constants.R_OK | constants.W_OK);
  for (const path of KEY_FILES.map((file) => join(data, file))) {
    const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0;
    if (process.platform !== 'win32' && mode & 0o077) throw new Error(`others can read ${path}; run chmod 600 on it`);
  }
  if (existsSync(join(data, 'log.db')) && !hasSecret(data, 'secret', env.PASSDOWN_SECRET)) throw lostSecret(data);
  if (existsSync(join(data, 'ledger')) && !hasSecret(data, 'ledger.key', env.PASSDOWN_LEDGER_KEY))
    throw new Error(`The ledger's key is missing: there is no ${join(data, 'ledger.key')} and no PASSDOWN_LEDGER_KEY`);
  return `${data} is writable`;
}

/** Reads each database whole, and blocks meanwhile, so it is listed before the checks that have a timeout. */
export function databases({ data }: SetUp): string {
  const [found, faults]: [string[], string[]] = [[], []];
  for (const [file, remedy] of Object.entries(DATABASES)) {
    try {
      const state = checkFile(join(data, file), remedy, remedy === REMEDY.catalog ? hasIntactBlocks : undefined);
      if (state === 'sound') found.push(`${file} is sound`);
      if (state === 'locked') found.push(`${file} can be checked only while the server is stopped`);
    } catch (error) {
      faults.push((error as Error).message);
    }
  }
  if (faults.length > 0) throw new Error(faults.join('. '));
  return found.join('; ') || 'there are none here';
}
