import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const FIXTURES = fileURLToPath(new URL('../fixtures/', import.meta.url));

/** Plainly not secret, so that no key that looks real is committed. */
export const FIXTURE_ENV = {
  PASSDOWN_SECRET: 'the secret of the upgrade fixtures',
  PASSDOWN_LEDGER_KEY: '1'.repeat(64),
  PASSDOWN_WEBHOOK_SECRET: `whsec_${'A'.repeat(32)}`,
};

export const VAULT_FIXTURE_ENV = { ...FIXTURE_ENV, PASSDOWN_VAULT_KEY: 'the vault key of the upgrade fixtures' };

/** What each released format stored. With the suffix `-vault`, what it stored under a policy with a vault. */
export const releases = (suffix = '') =>
  readdirSync(FIXTURES)
    .filter((name) => new RegExp(`^v\\d+${suffix}$`).test(name))
    .map((name) => {
      const path = (file) => join(FIXTURES, name, file);
      const read = (file) => readFileSync(path(file), 'utf8');
      return { name, path, read, ...JSON.parse(read('expected.json')) };
    });
