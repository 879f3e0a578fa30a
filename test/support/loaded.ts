import { expect } from 'vitest';
import { run } from './site.ts';

// The inspector hears of every script that V8 has compiled, whether it was imported or required.
const REPORT = `
const session = new (await import('node:inspector')).Session();
const urls = [];
session.connect();
session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url));
session.post('Debugger.enable');
console.log(JSON.stringify(urls));`;

/** The names of the packages that a new process has loaded after running this module. */
export async function packagesLoadedBy(script, cwd = undefined) {
  const ran = await run(process.execPath, ['--input-type=module', '-e', `${script};${REPORT}`], { cwd });
  expect(ran).toMatchObject({ code: 0 });
  const names = JSON.parse(ran.stdout).map((url) => /.*node_modules\/((@[^/]+\/)?[^/]+)/.exec(url)?.[1]);
  return [...new Set(names.filter(Boolean))];
}
