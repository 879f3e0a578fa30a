import type { Command } from 'commander';
import { DATA_OPTION, lazy } from './lazy.ts';

export function addServerCommands(program: Command): void {
  program
    .command('demo')
    .description('run the example scenarios end to end')
    .option('--data <dir>', 'keep the data and the export here (default: a temporary folder)')
    .option('--web', 'open a filled inbox, with agents that react to your answers')
    .action(lazy(() => import('../commands/demo.ts'), 'demo'));
  program
    .command('init')
    .description(
      'write a starter policy and its tests, a sample request, escalation rules for an agent’s prompt, and a skill',
    )
    .argument('[dir]', 'where to write them', '.')
    .option('--hook <host>', 'write a policy and its tests for claude-code, codex, gemini or cursor instead')
    .action(lazy(() => import('../commands/init.ts'), 'init'));
  program
    .command('serve')
    .description('run the services: embedded, or on Kafka and Redis when PASSDOWN_KAFKA_BROKERS is set')
    .option('--policy <file>', 'the policy (default: passdown.yaml)')
    .option(...DATA_OPTION)
    .option('--port <n>', 'the HTTP port; 0 picks a free one', '8080')
    .option('--host <address>', 'the address to listen on', '127.0.0.1')
    .option('--only <services>', 'some of router,ledger,notifier,gateway')
    .action(lazy(() => import('../commands/serve.ts'), 'serve'));
  program
    .command('token')
    .description('print a new token, or revoke one')
    .option(...DATA_OPTION)
    .option('--agent <name>', 'for an agent of the policy; with no secret here, an admin’s PASSDOWN_TOKEN will do')
    .option('--human <name>', 'for a person of the policy')
    .option('--auditor [name]', 'reads every handoff and the ledger')
    .option('--admin [name]', 'also changes the policy and revokes tokens')
    .option('--on-behalf-of <person>', 'binds an agent’s token to the person for whom it works')
    .option('--expires <duration>', 'such as 12h or 90d (default: never)')
    .option('--revoke <token>', 'a token or its id; needs PASSDOWN_URL and an admin’s PASSDOWN_TOKEN')
    .action(lazy(() => import('../commands/token.ts'), 'token'));
  program
    .command('secret')
    .description('change the installation’s secret')
    .command('adopt')
    .description('make PASSDOWN_SECRET, or the file `secret`, the installation’s secret; every token stops working')
    .option(...DATA_OPTION)
    .action(lazy(() => import('../commands/secret.ts'), 'adopt'));
  const vault = program.command('vault').description('change the vault’s key, or go on after the vault was lost');
  vault
    .command('rotate')
    .description('move the vault to PASSDOWN_VAULT_NEXT_KEY, or to a new key file; pointers stay the same')
    .option(...DATA_OPTION)
    .action(lazy(() => import('../commands/vault.ts'), 'rotate'));
  vault
    .command('adopt')
    .description('make the vault that is there, or an empty one, the installation’s; what it lacks reads as damaged')
    .option(...DATA_OPTION)
    .action(lazy(() => import('../commands/vault.ts'), 'adopt'));
  program
    .command('upgrade')
    .description('move a cluster to this release’s rules once every process is replaced, with an admin’s token')
    .action(lazy(() => import('../commands/upgrade.ts'), 'upgrade'));
  program
    .command('migrate')
    .description('move a stopped embedded installation to the cluster that the settings name; safe to run again')
    .requiredOption('--from <dir>', 'its data folder, which then refuses to serve')
    .option('--undo', 'give up a move that has not finished, so that the folder serves again')
    .action(lazy(() => import('../commands/migrate.ts'), 'migrate'));
  program
    .command('doctor')
    .description('check the set-up')
    .option('--policy <file>', 'the policy', 'passdown.yaml')
    .option(...DATA_OPTION)
    .action(lazy(() => import('../commands/doctor.ts'), 'doctor'));
}
