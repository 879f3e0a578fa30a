import { join } from 'node:path';
import { expect } from 'vitest';
import { aRequest } from '../support/requests.ts';
import { cli } from '../support/site.ts';

/** Expects a site that runs on an earlier release's data to hold all of it, and to go on from it. */
export async function goesOnFrom(site, { key, tokens, requests, handoffs, path, suspended = [], unlabelled = [] }) {
  const withToken = (token, ...call) =>
    site.call(undefined, ...call, { headers: { authorization: `Bearer ${token}` } });
  expect((await withToken(tokens.revoked, 'GET', '/v1/whoami', undefined)).status).toBe(401);
  for (const [index, before] of handoffs.entries()) {
    const { body: now } = await withToken(tokens.a, 'POST', '/v1/handoffs', requests[index]);
    // No handoff can stay open for more than a year, so an old fixture's open one has expired.
    if (!before.terminal && Date.parse(before.expires_at) <= Date.now()) {
      expect(now).toMatchObject({ status: 'expired', hops: before.hops });
      continue;
    }
    expect(now).toMatchObject(before);
    const answer = await site.act('human:ann', 'answer', before.request_id, { choice: 'clear' });
    expect(answer.status === 200).toBe(!before.terminal);
  }
  expect((await site.get('auditor', '/v1/suspensions')).body.agents).toEqual(suspended);
  for (const check_id of unlabelled) {
    expect((await site.get('human:ann', '/v1/spot-checks')).body.spot_checks).toContainEqual(
      expect.objectContaining({ check_id }),
    );
    expect(await site.post('human:ann', '/v1/outcomes', { check_id, correct: true })).toMatchObject({ status: 200 });
  }
  const next = await site.request('a', aRequest({ task_id: 'passed', idempotency_key: 'after the upgrade' }));
  expect(next.hops[0].prev_hash).toBe(handoffs[0].hops.at(-1).hash);

  const out = join(site.folder, 'export');
  await site.verifiedEvents(out);
  expect(await cli(['ledger', 'verify', out, '--key', key, '--since', path('export')])).toMatchObject({ code: 0 });
  expect(await cli(['replay', '--from', out])).toMatchObject({ code: 0 });
}
