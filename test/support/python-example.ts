// The programs of examples/python, on a site of their own.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { sha256 } from '../../core/engine/canonical.ts';
import { cached } from '../servers/cache.ts';
import { program, run } from '../servers/programs.ts';
import { examplePath, examplePolicy, startProgram } from './examples.ts';
import { Site } from './site.ts';

/** A Python that has the examples' requirements. The first call installs them. */
export async function examplePython() {
  const requirements = examplePath('python/requirements.txt');
  const folder = await cached(`python-example-${sha256(readFileSync(requirements)).slice(0, 8)}`, async (target) => {
    await run(await program('python3', { conda: 'python=3.11' }), ['-m', 'venv', target]);
    await run(join(target, 'bin/python'), ['-m', 'pip', 'install', '-q', '-r', requirements]);
  });
  return join(folder, 'bin/python');
}

export async function siteOn(cluster) {
  const python = await examplePython();
  const site = await Site.start({ policy: examplePolicy('finance'), cluster, names: ['all'] });
  onTestFinished(() => site.stop());
  const start = (name, ...args) =>
    startProgram(python, ['-B', examplePath(`python/${name}.py`), ...args], { cwd: site.folder, env: site.env });
  return { site, start };
}

export const linesOf = ({ printed }, word) =>
  [...printed.stdout.matchAll(new RegExp(`^${word} (.*)`, 'gm'))].map(([, rest]) => rest);
