// The package as users get it. It needs the npm registry, or a cache of it.
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { spawnServe, untilReady } from '../../server/processes.ts';
import { examplePath, startProgram } from '../support/examples.ts';
import { packagesLoadedBy } from '../support/loaded.ts';
import { cleanEnv, scratch } from '../support/site.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const NOT_SOURCE = ['node_modules', 'dist', '.git', '.cache', '.passdown', '.env', '.venv'];

const TYPED = `import { Passdown } from 'passdown';
const result = await new Passdown().result('req_0', { choices: ['yes', 'no'] });
// @ts-expect-error: this shows that the types have not decayed to \`any\`.
if (result.choice === 'maybe') process.exit(1);
`;

const TSCONFIG = {
  compilerOptions: {
    strict: true,
    noUncheckedIndexedAccess: true,
    skipLibCheck: false,
    target: 'es2022',
    module: 'nodenext',
    noEmit: true,
    allowImportingTsExtensions: true,
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules/@types')],
  },
};

async function succeed(cwd, command, ...args) {
  const { code, stdout, stderr } = await startProgram(command, args, { cwd, env: {} }).ended;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

export async function tarball(folder) {
  // Other tests are running from dist/, so it is not built again here.
  const printed = await succeed(ROOT, 'npm', 'pack', '--ignore-scripts', '--silent', '--pack-destination', folder);
  return join(folder, printed.trim().split('\n').at(-1));
}

/** The working tree with nothing built, so that a stale dist/ cannot hide a gap in the build. */
export async function gitUrl(folder) {
  const source = join(folder, 'repository');
  cpSync(ROOT, source, { recursive: true, filter: (path) => !NOT_SOURCE.includes(basename(path)) });
  const git = (...args) => succeed(source, 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args);
  await git('init', '-q');
  await git('add', '.');
  await git('commit', '-q', '--no-gpg-sign', '-m', 'Everything');
  return `git+${pathToFileURL(source)}`;
}

/** `make` is given a folder, and resolves with what `npm install` is given. */
export async function expectInstallToWork(make) {
  const folder = scratch();
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const app = join(folder, 'an app');
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), '{ "type": "module" }');
  await succeed(app, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await make(folder));
  const passdown = join(app, 'node_modules/.bin/passdown');

  expect(await succeed(app, passdown, 'demo')).toMatch(/completed/);

  await succeed(app, passdown, 'init');
  const args = ['--policy', join(app, 'passdown.yaml'), '--data', join(app, 'data'), '--port', '0'];
  const server = await spawnServe(passdown, args, cleanEnv());
  onTestFinished(() => server.close());
  await untilReady(server.url);
  const page = await fetch(`${server.url}/inbox`);
  const assets = [...(await page.text()).matchAll(/(?:src|href)="([^"]*assets[^"]*)"/g)].map(([, path]) => path);
  expect(assets.join()).toMatch(/\.js\b/);
  for (const path of assets) expect((await fetch(new URL(path, page.url))).status).toBe(200);

  const env = { PASSDOWN_TOKEN: 'unused' };
  expect(await startProgram(passdown, ['mcp'], { cwd: app, env }).ended).toMatchObject({ code: 0, stderr: '' });

  for (const example of ['finance', 'healthcare'])
    cpSync(examplePath(example), join(app, example), { recursive: true });
  writeFileSync(join(app, 'typed.ts'), TYPED);
  writeFileSync(join(app, 'tsconfig.json'), JSON.stringify(TSCONFIG));
  await succeed(app, process.execPath, join(ROOT, 'node_modules/typescript/bin/tsc'));

  // The frameworks are optional: they are not installed, and these two adapters import only their types.
  const loaded = await packagesLoadedBy(
    `for (const name of ['', '/ai', '/openai-agents']) await import('passdown' + name)`,
    app,
  );
  expect(loaded).toContain('passdown');
  expect(loaded.filter((each) => /kafka|redis|sql|fastify|opentelemetry/.test(each))).toEqual([]);
  expect(await succeed(app, 'npm', 'ls', '--all', '--parseable')).not.toMatch(
    /node_modules\/(ai|@openai|@langchain)\b/,
  );
}
