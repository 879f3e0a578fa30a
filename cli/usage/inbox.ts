import type { Command } from 'commander';
import { DATA_OPTION, lazy } from './lazy.ts';

export function addInboxCommands(program: Command): void {
  program
    .command('login')
    .description('print a link that signs one person in to the inbox, once')
    .option(...DATA_OPTION)
    .option('--human <name>', 'for a person of the policy')
    .option('--auditor [name]', 'sees every handoff, the overview and each task’s story')
    .option('--admin [name]', 'sees what an auditor sees')
    .option('--expires <duration>', 'how long the link waits to be used', '15m')
    .option('--url <url>', 'the gateway (default: PASSDOWN_PUBLIC_URL, else PASSDOWN_URL, else http://127.0.0.1:8080)')
    .action(lazy(() => import('../commands/login.ts'), 'login'));
}
