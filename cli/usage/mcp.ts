import type { Command } from 'commander';
import { lazy } from './lazy.ts';

export function addMcpCommand(program: Command): void {
  program
    .command('mcp')
    .description('serve MCP tools on standard input and output, as the agent of PASSDOWN_TOKEN')
    .option('--port <n>', 'serve streamable HTTP instead, to callers with their own agent tokens; 0 picks a free port')
    .option('--host <address>', 'the address to listen on (default: 127.0.0.1)')
    .action(lazy(() => import('../commands/mcp.ts'), 'mcp'));
}
