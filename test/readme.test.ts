import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { parsePolicy } from '../core/policy/parse.ts';
import { freePort } from './servers/ports.ts';
import { startProgram } from './support/examples.ts';
import { cli, MAIN, scratch } from './support/site.ts';

const root = fileURLToPath(new URL('..', import.meta.url));
const blocksOf = (file) =>
  [...readFileSync(join(root, file), 'utf8').matchAll(/^```\w+\n([^]*?)^```/gm)].map(([, code]) => code);

test('the README’s commands and program lead to a first handoff', async () => {
  const [, start, agent, go] = blocksOf('README.md');
  const [folder, port] = [scratch(), await freePort()];
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(root, join(folder, 'node_modules/passdown'));
  writeFileSync(join(folder, 'agent.mjs'), agent);
  // Stands for `npm link`, on a port that is free.
  const linked = `passdown() { [ "$1" = serve ] && exec "${process.execPath}" "${MAIN}" "$@" --port ${port}; "${process.execPath}" "${MAIN}" "$@"; }`;
  const script = `set -e\ntrap 'kill $!; wait' EXIT\n${linked}\n${start}cp ../agent.mjs .\n${go}`;
  const url = `http://127.0.0.1:${port}`;
  const shell = startProgram('bash', ['-c', script], { cwd: folder, env: { PASSDOWN_URL: url } });
  await expect.poll(() => shell.printed.stdout, { timeout: 50_000 }).toContain(`${url}/inbox`);

  const token = (await cli(['token', '--human', 'reviewer-1'], { cwd: join(folder, 'first') })).stdout.trim();
  const waiting = async () =>
    (await (await fetch(`${url}/v1/handoffs`, { headers: { authorization: `Bearer ${token}` } })).json()).handoffs;
  await expect.poll(waiting).toHaveLength(1);
  await cli(['answer', (await waiting())[0].request_id, 'refund'], {
    env: { PASSDOWN_URL: url, PASSDOWN_TOKEN: token },
  });
  expect(await shell.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('completed refund') });
});

test('the policy in the manual is valid', () => {
  expect(parsePolicy(blocksOf('docs/policy.md')[0]).routes).toHaveLength(2);
});

test('every link between pages leads somewhere', () => {
  const pages = readdirSync(join(root, 'docs'), { recursive: true }).filter((name) => name.endsWith('.md'));
  const broken = ['README.md', 'examples/README.md', ...pages.map((name) => join('docs', name))].flatMap((page) =>
    [...readFileSync(join(root, page), 'utf8').matchAll(/\]\((?!https?:|#)([^)#]+)/g)]
      .filter(([, target]) => !existsSync(join(root, dirname(page), target)))
      .map(([, target]) => `${page}: ${target}`),
  );
  expect(broken).toEqual([]);
});
