// Runs the programs in examples/ as a user would, each in a process of its own.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { cleanEnv } from './site.ts';

export const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;

export const examplePath = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
export const examplePolicy = (folder) => readFileSync(examplePath(`${folder}/passdown.yaml`), 'utf8');

/** A process that is killed when the test ends. `ended` resolves with its exit code and what it printed. */
export function startProgram(command, args, { cwd, env }) {
  const child = spawn(command, args, { cwd, env: { ...cleanEnv(), ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const printed = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (printed[name] += chunk));
  const ended = once(child, 'close').then(([code]) => ({ code, ...printed }));
  const kill = (signal = 'SIGKILL') => (child.kill(signal), ended);
  onTestFinished(async ({ task }) => {
    await kill();
    if (task.result?.state === 'fail') console.error(args.join(' '), printed);
  });
  return { printed, ended, kill };
}

/** It runs in the site's folder, where no tsconfig maps `passdown` to the source, so it meets the built exports. */
export function startExample(site, agent, name, args = [], env = {}) {
  return startProgram(process.execPath, ['--import', TSX, examplePath(name), ...args], {
    cwd: site.folder,
    env: { ...site.env, PASSDOWN_URL: site.url, PASSDOWN_TOKEN: site.token(`agent:${agent}`), ...env },
  });
}

export async function handoffsOf(site, task) {
  return (await site.get('auditor', `/v1/handoffs?task_id=${task}`)).body.handoffs;
}

/** The task's handoffs that wait for a person, once there are this many. */
export async function awaitingPeople(site, task, count = 1) {
  const waiting = async () => (await handoffsOf(site, task)).filter(({ status }) => status.startsWith('awaiting'));
  await expect.poll(waiting, { timeout: 50_000, interval: 100 }).toHaveLength(count);
  return Promise.all((await waiting()).map(({ request_id }) => site.read(request_id)));
}

export async function answer(site, { request_id, action_hash }, body, human = 'reviewer-1') {
  expect(await site.act(`human:${human}`, 'answer', request_id, { action_hash, ...body })).toMatchObject({
    status: 200,
  });
}
