import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { CRASH_POLICY, surviving } from './suites/crashes.ts';
import { aRequest } from './support/requests.ts';
import { cli, Site } from './support/site.ts';

let site, backup;
beforeEach(async () => {
  site = await Site.start({ policy: CRASH_POLICY });
  backup = join(site.folder, 'backup');
});
afterEach(() => site.stop());

async function restore() {
  await site.kill();
  rmSync(site.data, { recursive: true });
  cpSync(backup, site.data, { recursive: true });
  await site.start('all');
}

test('a stopped server’s log and keys are a whole backup', () =>
  surviving(site, async () => {
    const token = site.token('auditor');
    await site.processes.all.close();
    cpSync(site.data, backup, { recursive: true });
    for (const name of readdirSync(backup).filter((file) => /^(store\.db|ledger$)/.test(file)))
      rmSync(join(backup, name), { recursive: true });
    await restore();
    const headers = { authorization: `Bearer ${token}` };
    expect((await site.call(undefined, 'GET', '/v1/handoffs', undefined, { headers })).status).toBe(200);
  }));

test('a snapshot of a running server restores, and an auditor can tell what it lost', async () => {
  const kept = await site.request('a', aRequest());
  const [before, after, restored] = ['before', 'after', 'restored'].map((name) => join(site.folder, name));
  await site.verifiedEvents(before);
  // A copy of a frozen process's files is what a snapshot of its volume holds.
  site.processes.all.child.kill('SIGSTOP');
  cpSync(site.data, backup, { recursive: true });
  site.processes.all.child.kill('SIGCONT');
  const later = await site.request('a', aRequest());
  await site.verifiedEvents(after);

  await restore();

  expect((await site.act('human:ann', 'answer', kept.request_id, { choice: 'clear' })).status).toBe(200);
  expect((await site.read(later.request_id)).code).toBe('not_found');
  await site.verifiedEvents(restored);
  const { key } = (await site.get('auditor', '/v1/ledger/key')).body;
  const since = async (older) => (await cli(['ledger', 'verify', restored, '--key', key, '--since', older])).code;
  expect([await since(before), await since(after)]).toEqual([0, 1]);
});
