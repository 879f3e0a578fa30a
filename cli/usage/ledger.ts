import { Option, type Command } from 'commander';
import { lazy } from './lazy.ts';

export function addLedgerCommands(program: Command): void {
  const ledger = program.command('ledger').description('read and verify the ledger, with an auditor’s token');
  ledger
    .command('export')
    .description('save every shard’s records and checkpoint')
    .requiredOption('--out <dir>')
    .action(lazy(() => import('../commands/ledger-export.ts'), 'exportLedger'));
  ledger
    .command('key')
    .description('print the verifier key')
    .action(lazy(() => import('../commands/ledger-key.ts'), 'key'));
  ledger
    .command('show')
    .description('print a task’s story')
    .argument('<task>')
    .action(lazy(() => import('../commands/ledger-show.ts'), 'show'));
  ledger
    .command('verify')
    .description('check an export, offline')
    .argument('<dir>')
    .requiredOption('--key <key>', 'the verifier key, from somewhere other than the export')
    .option('--since <dir>', 'an older export, which this one must extend')
    .action(lazy(() => import('../commands/ledger-verify.ts'), 'verify'));

  program
    .command('replay')
    .description('derive every decision again, from Kafka, an export or the server, and report any difference')
    .addOption(new Option('--from <dir>', 'an export').conflicts('data'))
    .option('--data <dir>', 'a stopped embedded server’s data folder')
    .action(lazy(() => import('../commands/replay.ts'), 'replay'));
}
