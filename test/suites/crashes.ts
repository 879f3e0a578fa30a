import { expect } from 'vitest';
import { aRequest } from '../support/requests.ts';

export const CRASH_POLICY = `
agents: { a: {}, b: { capabilities: [work] } }
humans: { ann: { roles: [review] } }
fallback: { role: review }
`;

/**
 * Opens handoffs, injects the fault, and expects each to end once: by an answer with a lease from before the fault,
 * by a person, or by its deadline, which must not fire early.
 */
export async function surviving(site, fault, expires_in_seconds = 3) {
  const open = (count, fields) => Promise.all(Array.from({ length: count }, () => site.request('a', aRequest(fields))));
  const [held] = await open(1, { handoff_reason: 'competence_boundary', capability: 'work' });
  const { lease } = await site.claim('b', { lease_seconds: 600 });
  const waiting = await open(6);
  const expiring = await open(6, { expires_in_seconds });
  const a = await site.agent('a');
  const all = [held, ...waiting, ...expiring];
  const results = Promise.all(all.map(({ request_id }) => a.result(request_id)));

  await fault();

  const answer = (who, { request_id }, body) => {
    const send = () =>
      site.call(who, 'POST', `/v1/handoffs/${request_id}/answer`, body, { headers: { 'idempotency-key': 'once' } });
    return expect.poll(async () => (await send()).status).toBe(200);
  };
  await Promise.all([
    answer('agent:b', held, { lease, choice: 'report' }),
    ...waiting.map((one) => answer('human:ann', one, { choice: 'clear' })),
  ]);
  const ended = await results;
  expect(ended.map(({ status, choice }) => choice ?? status)).toEqual([
    'report',
    ...Array(6).fill('clear'),
    ...Array(6).fill('expired'),
  ]);
  expect(ended[0].hops[0].context.summary).toBe('Nine deposits under the limit.');

  const events = await site.verifiedEvents();
  for (const { request_id } of all) {
    expect(
      events.filter((event) => event.request_id === request_id && /completed|expired/.test(event.type)),
    ).toHaveLength(1);
  }
  const lateness = ended
    .slice(7)
    .map(({ last_updated_at, expires_at }) => Date.parse(last_updated_at) - Date.parse(expires_at));
  expect(Math.min(...lateness)).toBeGreaterThanOrEqual(0);
}
