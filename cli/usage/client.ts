import type { Command } from 'commander';
import { lazy } from './lazy.ts';

export function addClientCommands(program: Command): void {
  program
    .command('send')
    .description('request a handoff (clients read PASSDOWN_URL and PASSDOWN_TOKEN)')
    .argument('<file>', 'the request as JSON; - for standard input')
    .option('--preview', 'show who it would reach and what a call would say, and send nothing')
    .option('--wait', 'wait until it has ended')
    .action(lazy(() => import('../commands/send.ts'), 'send'));
  program
    .command('status')
    .description('show a handoff')
    .argument('<id>')
    .option('--wait', 'wait until it has ended')
    .action(lazy(() => import('../commands/status.ts'), 'status'));
  program
    .command('answer')
    .description('answer a handoff, with a person’s token')
    .argument('<id>')
    .argument('<answer>', 'a choice’s id, or the output where there are no choices')
    .option('--rationale <text>')
    .option('--action-hash <hash>', 'for an action: the hash that `status` showed')
    .action(lazy(() => import('../commands/answer.ts'), 'answer'));
  program
    .command('cancel')
    .description('withdraw a handoff')
    .argument('<id>')
    .action(lazy(() => import('../commands/cancel.ts'), 'cancel'));
  program
    .command('tail')
    .description('print handoffs as they change; with --json, one a line')
    .action(lazy(() => import('../commands/tail.ts'), 'tail'));

  const policy = program.command('policy').description('check or apply a policy');
  policy
    .command('check')
    .description('validate a policy, with line numbers')
    .argument('<file>')
    .action(lazy(() => import('../commands/policy.ts'), 'check'));
  policy
    .command('apply')
    .description('switch to a policy without a restart, with an admin’s token')
    .argument('<file>')
    .action(lazy(() => import('../commands/policy.ts'), 'apply'));
}
