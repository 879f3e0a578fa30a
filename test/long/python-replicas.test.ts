import { beforeAll, expect, inject, test } from 'vitest';
import { sha256 } from '../../core/engine/canonical.ts';
import { examplePython, linesOf, siteOn } from '../support/python-example.ts';
import { aRequest } from '../support/requests.ts';

const LEASE_SECONDS = 8;
const CASE_SECONDS = 9;

beforeAll(async () => void (await examplePython()), 600_000);

test('three replicas share cases that outlast their lease, and take over from one that is killed', async () => {
  const { site, start } = await siteOn(inject('stackEnv'));
  const args = ['--lease-seconds', `${LEASE_SECONDS}`, '--case-seconds', `${CASE_SECONDS}`];
  const replicas = [0, 1, 2].map(() => start('specialist', ...args));
  const assignment = () => replicas.map((replica) => JSON.parse(linesOf(replica, 'partitions').at(-1) ?? '[]'));
  const settled = (all) => all.every((share) => share.length > 0) && new Set(all.flat()).size === all.flat().length;
  await expect.poll(() => settled(assignment())).toBe(true);

  const partitions = assignment().flat().length;
  const requestFor = (share) => {
    for (;;) {
      const request = aRequest({ handoff_reason: 'confidence_threshold', capability: 'aml.structuring' });
      if (share.includes(parseInt(sha256(request.task_id).slice(0, 8), 16) % partitions)) return request;
    }
  };
  const submit = async (share) => (await site.request('aml-triage', requestFor(share))).request_id;
  const ids = await Promise.all([...assignment(), ...assignment()].map(submit));
  for (const id of ids) expect(await site.until(id, 'completed')).toMatchObject({ choice: 'clear' });
  expect(replicas.map((replica) => linesOf(replica, 'claimed').length)).toEqual([2, 2, 2]);

  const orphan = await submit(assignment()[0]);
  await expect.poll(() => linesOf(replicas[0], 'claimed')).toContain(orphan);
  await replicas[0].kill();
  await site.until(orphan, 'completed');

  const events = await site.verifiedEvents();
  const of = (type) => events.filter((event) => event.type === type);
  expect(of('lease.lapsed').map(({ request_id }) => request_id)).toEqual([orphan]);
  for (const { request_id, at } of of('handoff.completed')) {
    const claimed = of('lease.granted').find((event) => event.request_id === request_id);
    expect(Date.parse(at) - Date.parse(claimed.at)).toBeGreaterThan(LEASE_SECONDS * 1000);
  }
  expect(of('handoff.completed')).toHaveLength(7);
});
