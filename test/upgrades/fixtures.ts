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

/** What each released format stored. */
export const releases = () =>
  readdirSync(FIXTURES)
    .filter((name) => /^v\d+$/.test(name))
    .map((name) => {
      const path = (file) => join(FIXTURES, name, file);
      const read = (file) => readFileSync(path(file), 'utf8');
      return { name, path, read, ...JSON.parse(read('expected.json')) };
    });
