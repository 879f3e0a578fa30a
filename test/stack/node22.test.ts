import { delimiter, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { program } from '../servers/programs.ts';
import { startProgram } from '../support/examples.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

test.each(['node22', 'main'])('the project %s passes on Node 22', { timeout: 900_000 }, async (project) => {
  const node = process.versions.node.startsWith('22.')
    ? process.execPath
    : await program('node', { conda: 'nodejs=22', ignorePath: true });
  const options = { cwd: ROOT, env: { PATH: dirname(node) + delimiter + process.env.PATH, NO_COLOR: '1' } };
  expect((await startProgram('node', ['--version'], options).ended).stdout).toMatch(/^v22\./);

  const args = ['node_modules/vitest/vitest.mjs', 'run', '--project', project];
  const { code, stdout, stderr } = await startProgram(node, args, options).ended;
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toMatch(/Tests +\d+ passed \(/);
});
