import { join } from 'node:path';
import type { OnProgress } from '../../bus/migration/copy-log.ts';
import { undo } from '../../bus/migration/move.ts';
import { openFolder } from '../../server/migration/folder.ts';
import { migrateFolder, type Migrated } from '../../server/migration/migrate.ts';
import { print, type JsonOption } from '../output.ts';

const PROGRESS_EVERY_MS = 2000;

type Options = JsonOption & { from: string; undo?: boolean };

/** A line on standard error when a stage begins, and now and then while it lasts. */
function progressPrinter(): OnProgress {
  let [shown, dueAt] = ['', 0];
  return (stage, done, total) => {
    if (stage === shown && performance.now() < dueAt) return;
    [shown, dueAt] = [stage, performance.now() + PROGRESS_EVERY_MS];
    console.error(`${stage}: ${done}${total === undefined ? '' : ` of ${total}`} records`);
  };
}

function summaryOf({
  installation,
  partitions,
  from,
  to,
  changed,
  records,
  vault,
  keys,
  addresses,
}: Migrated): string[] {
  const counts = Object.entries(records).map(([topic, count]) => `${count} ${topic}`);
  const needs = keys.map(({ setting, needed_by, file }) => [
    setting,
    needed_by,
    file ? `the contents of ${file}` : 'the value that the embedded server had',
  ]);
  if (vault === 'new') needs.push(['PASSDOWN_VAULT_KEY', 'every process', 'a new key: the vault is still empty']);
  needs.push(['--policy', 'router, notifier', 'the policy file that the embedded server had']);
  if (addresses) needs.push(['addresses.json', 'the notifier', `a copy of ${addresses}, in its --data folder`]);
  return [
    `The installation ${installation} ${changed ? 'has moved' : 'had already moved'} to ${to}.`,
    `It has ${partitions} partition(s), and brought ${counts.join(', ')}${vault === 'moved' ? ' and the vault' : ''}.`,
    '',
    'Start the services with the settings that this command had, and with these:',
    ...needs.map(([what = '', who = '', value]) => `  ${what.padEnd(25)}${who.padEnd(18)}${value}`),
    '',
    `${from} no longer serves. Do not serve a copy of it either: an approval could be redeemed on both.`,
    ...(vault === 'moved'
      ? [`Erasures no longer reach ${join(from, 'vault.db')}. Delete it once the cluster is backed up.`]
      : []),
  ];
}

async function giveUp(options: Options): Promise<void> {
  const folder = await openFolder(options.from);
  const departure = await undo(folder).finally(folder.close);
  print(
    options,
    { installation: folder.installation.id, changed: departure !== undefined },
    departure ? `The move is given up, and ${folder.name} can serve again.` : `${folder.name} is not being moved.`,
    ...(departure ? [`Delete what was copied: ${departure.to}, and the vault's schema in PostgreSQL.`] : []),
  );
}

export async function migrate(options: Options): Promise<void> {
  if (options.undo) return giveUp(options);
  const migrated = await migrateFolder(options.from, process.env, progressPrinter());
  print(options, migrated, ...summaryOf(migrated));
}
