import { expect, test } from 'vitest';
import { canonical } from '../../core/engine/canonical.ts';
import { intake } from '../../core/intake/intake.ts';
import { likelyAgentOf, withWorker } from '../../core/intake/waiting-worker.ts';
import { Envelope } from '../../schemas/commands.ts';
import { Partition } from '../support/partition.ts';
import { aRequest } from '../support/requests.ts';

const POLICY = `
agents: { a: {}, b: {}, c: {} }
humans: { ann: { roles: [review] } }
routes: [{ name: work, steps: [{ agent: b, within: 5m }, { agent: c }] }]
`;

const agent = (id) => ({ kind: 'agent', id, authenticated_by: 'token' });
const sent = ({ outboxRecords }) => outboxRecords.map(({ agent, record }) => `${agent} ${record.type}`);
const prepare = (p, body, fields = {}) =>
  intake({ type: 'handoff.request', actor: agent('a'), body, ...fields }, p.policy, 1, p.stamp());
const request = (p, worker, body = aRequest(), fields = {}) =>
  p.record(withWorker(prepare(p, body, fields), { actor: agent('b'), lease: 'one', ...worker }).text);

test('naming a worker leaves a canonical command of version 2, with its id and its content hash', () => {
  const p = new Partition(POLICY);
  const plain = prepare(p, aRequest(), { repeatKey: 'k' });
  const { command, text } = withWorker(plain, { actor: agent('b'), lease: 'one', lease_seconds: 5 });
  expect(likelyAgentOf(plain, p.policy)).toBe('b');
  expect(text).toBe(canonical(command));
  expect(command).toMatchObject({ v: 2, id: plain.command.id, content_hash: plain.command.content_hash });
  // `withWorker` relies on this order.
  expect(Object.keys(Envelope.shape).sort().slice(-2)).toEqual(['v', 'worker']);
});

test('the request’s decision grants an exclusive lease in the worker’s name, and makes no offer', () => {
  const p = new Partition(POLICY);
  const decided = request(p, { lease_seconds: 5 });
  const { id, types, events } = decided;
  expect(types).toEqual(['handoff.accepted', 'hop.added', 'lease.granted']);
  expect(events.at(-1)).toMatchObject({ actor: agent('b'), task_id: events[1].task_id, data: { lease_ms: 5000 } });
  expect(sent(decided)).toEqual([]);
  expect(p.send('agent:b', 'handoff.claim', id).error.code).toBe('lease_held');
  const offered = events[2].data.lease;
  expect(p.send('agent:b', 'handoff.answer', id, { lease: offered, choice: 'clear' }).error.code).toBe('stale_lease');
  expect(sent(p.send('agent:b', 'handoff.answer', id, { lease: 'one', choice: 'clear' }))).toEqual([
    'a handoff.result',
  ]);
});

test('the lease of a worker that died lapses, and the work is offered', () => {
  const p = new Partition(POLICY);
  const { id } = request(p, { lease_seconds: 5 });
  expect(sent(p.after('5s', id))).toEqual(['b handoff.revoked', 'b handoff.offered']);
});

test('on Kafka the grant goes to the worker with its contexts, and the source’s reply has no lease', () => {
  const p = new Partition(POLICY);
  const { outboxRecords } = request(p, { reply_to: 'w1' }, aRequest(), { reply_on_topic: { command_id: 'c1' } });
  expect(outboxRecords).toMatchObject([
    { agent: 'a', record: { type: 'handoff.accepted', in_reply_to: 'c1', lease: undefined } },
    { agent: 'b', record: { type: 'handoff.granted', in_reply_to: 'w1', lease: 'one' }, full: true },
  ]);
});

test.for(['k', undefined])('a repeat, with the key %s, grants nothing to a second worker', (repeatKey) => {
  const [p, body] = [new Partition(POLICY), aRequest()];
  const { id } = request(p, { reply_to: 'w1' }, body, { repeatKey });
  for (const reply_to of ['w1', 'w2']) {
    const repeat = request(p, { lease: 'two', reply_to }, body, { repeatKey });
    expect([repeat.worker_lease === 'two', sent(repeat)]).toEqual([false, []]);
    p.after('60s', id);
  }
});

test('a worker gets nothing when the first step is another agent’s, or its own is suspended', () => {
  const p = new Partition(POLICY);
  expect(sent(request(p, { actor: agent('c') }))).toEqual(['b handoff.offered']);
  p.send('admin', 'agent.suspend', undefined, { name: 'b' });
  expect(sent(request(p, {}))).toEqual(['c handoff.offered']);
  p.send('admin', 'agent.suspend', undefined, { name: 'c' });
  expect(request(p, {}).types).not.toContain('lease.granted');
});

test('a refused request grants nothing', () => {
  const p = new Partition(`${POLICY}limits: { open_handoffs: 1 }`);
  request(p, {});
  const refused = request(p, { lease: 'two' });
  expect([refused.error.code, refused.worker_lease, refused.types]).toEqual([
    'too_many_open',
    undefined,
    ['command.refused'],
  ]);
});
