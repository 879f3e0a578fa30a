#!/usr/bin/env node
// Only names and options live here. Each command's code loads when it runs, so that --help stays quick.
import { Command, CommanderError } from 'commander';
import { addClientCommands } from './usage/client.ts';
import { addInboxCommands } from './usage/inbox.ts';
import { addEvidenceCommands } from './usage/evidence.ts';
import { addKafkaCommands } from './usage/kafka.ts';
import { addContactCommands } from './usage/contact.ts';
import { addLedgerCommands } from './usage/ledger.ts';
import { addMcpCommand } from './usage/mcp.ts';
import { addServerCommands } from './usage/server.ts';
import { exitCodeOf, printError } from './output.ts';

const program = new Command('passdown')
  .description('Handoffs for AI agents: routing, human sign-off and a verifiable ledger')
  .version('0.1.0')
  .option('--json', 'print one JSON value on standard output')
  .configureHelp({ showGlobalOptions: true })
  .showSuggestionAfterError()
  .exitOverride();

addServerCommands(program);
addInboxCommands(program);
addClientCommands(program);
addMcpCommand(program);
addContactCommands(program);
addLedgerCommands(program);
addEvidenceCommands(program);
addKafkaCommands(program);

// `passdown tail | head` is no error.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) printError(error, program.opts().json === true);
  process.exitCode = error instanceof CommanderError ? (error.exitCode === 0 ? 0 : 2) : exitCodeOf(error);
}
