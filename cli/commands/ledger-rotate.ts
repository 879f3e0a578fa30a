import { randomBytes } from 'node:crypto';
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ledgerKeysText, parseLedgerKeys, retireOlder } from '../../core/proofs/keyring.ts';
import { readUserFile } from '../files.ts';
import { print, UsageError, type JsonOption } from '../output.ts';

/** Changes `ledger.key`. Where the keys come from PASSDOWN_LEDGER_KEY, it prints only the variable's next value. */
export function rotate(options: JsonOption & { data: string; retire?: boolean }): void {
  const given = process.env.PASSDOWN_LEDGER_KEY;
  const path = join(options.data, 'ledger.key');
  if (!given && !existsSync(path)) {
    throw new UsageError(`There is no ${path}. Give the ledger’s folder with --data, or set PASSDOWN_LEDGER_KEY`);
  }
  const old = given ? parseLedgerKeys(given, 'PASSDOWN_LEDGER_KEY') : parseLedgerKeys(readUserFile(path), path);
  if (options.retire && old.seeds.length === 1) {
    throw new UsageError('There is no older key to retire. Run `passdown ledger rotate` first');
  }
  const keys = options.retire ? retireOlder(old) : { ...old, seeds: [randomBytes(32), ...old.seeds] };
  const [text, counts] = [ledgerKeysText(keys), { signing: keys.seeds.length, retired: keys.retired.length }];
  if (given) return print(options, { ledger_key: text, ...counts }, text);

  writeFileSync(`${path}.partial`, `${text}\n`, { mode: 0o600, flush: true });
  renameSync(`${path}.partial`, path);
  print(
    options,
    { file: path, ...counts },
    `${path} now has ${counts.signing} signing and ${counts.retired} retired key(s). Restart every ledger with it.`,
    ...(options.retire ? [] : ['Give auditors the new `passdown ledger key`, and then run this with --retire.']),
  );
}
