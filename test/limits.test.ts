import { EventEmitter } from 'node:events';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DoorWindow } from '../services/gateway/kafka/door-window.ts';
import { PerCallerQueue } from '../services/gateway/per-caller-queue.ts';
import { Rates } from '../services/gateway/rates.ts';
import { Waits } from '../services/gateway/routes/requests.ts';
import { Partition } from './support/partition.ts';
import { aRequest } from './support/requests.ts';
import { Site } from './support/site.ts';

const POLICY = `
limits: { open_handoffs: 4, open_for_people: 2, contacts_per_hour: 2 }
agents:
  a:
  b: { capabilities: [work] }
  big: { limits: { open_for_people: 100 } }
  hasty: { limits: { requests_per_minute: 2 } }
  bulky: { limits: { open_handoffs: 100 } }
  c: { capabilities: [bulk] }
humans:
  ann: { roles: [staff], contacts: { email: ann@example.com, webhook: "https://example.com/hook" } }
routes:
  - { name: ladder, when: { capability: ladder }, steps: [{ agent: b, within: 1m }, { role: staff, via: [email] }] }
  - { name: mail, when: { capability: mail }, steps: [{ role: staff, via: [email] }] }
  - { name: hook, when: { capability: hook }, steps: [{ role: staff, via: [webhook] }] }
fallback: { role: staff }
`;
const WORK = { handoff_reason: 'competence_boundary', capability: 'work' };

describe('the router’s limits', () => {
  test('refuse one open handoff too many, for that agent alone, until one ends', () => {
    const p = new Partition(POLICY);
    const open = [1, 2, 3, 4].map((n) => p.request({ ...WORK, task_id: `t${n}` }));
    const refused = p.request(WORK);
    expect(refused.error).toMatchObject({ code: 'too_many_open', retryable: true, retry_after_seconds: 5 });
    expect(refused.types).toEqual(['command.refused']);
    expect(p.request({ ...WORK, task_id: 't1' }).error).toBeUndefined();
    expect(p.request(WORK, 'big').error).toBeUndefined();
    p.holder('answer', open[0].id, { choice: 'clear' });
    expect(p.request(WORK).error).toBeUndefined();
  });

  test('keep work for people apart, and an agent’s own limit wins', () => {
    const p = new Partition(POLICY);
    expect([1, 2, 3].map(() => p.request().error?.message)).toEqual([
      undefined,
      undefined,
      expect.stringContaining('2 open_for_people'),
    ]);
    expect(p.request({ capability: 'ladder' }).error?.code).toBe('too_many_open');
    expect(p.request(WORK).error).toBeUndefined();
    expect([1, 2, 3].map(() => p.request({}, 'big').error)).toEqual([undefined, undefined, undefined]);
  });

  test('never hold up an escalation, and count back to nothing', () => {
    const p = new Partition(POLICY);
    const ids = [1, 2, 3].map(() => p.request({ capability: 'ladder' }).id);
    p.after('1m', ...ids);
    expect(ids.map((id) => p.view(id).status)).toEqual(Array(3).fill('awaiting_human'));
    expect(p.state.get('load', 'a')).toEqual({ open: 3, for_people: 3 });
    p.after('3d', ...ids);
    expect(p.state.get('load', 'a')).toEqual({ open: 0, for_people: 0 });
  });

  test('forget a refusal when its Retry-After has passed', () => {
    const p = new Partition(POLICY);
    const [first] = [p.request(), p.request()];
    const again = () => p.send('agent:a', 'handoff.request', undefined, aRequest({ task_id: 't' }), { repeatKey: 'k' });
    expect(again().error?.code).toBe('too_many_open');
    p.send('agent:a', 'handoff.cancel', first.id);
    p.after('5s');
    expect(again().types).toContain('handoff.accepted');
  });

  test('leave a flood in the inbox with no contact, for the rest of the hour', () => {
    const p = new Partition(POLICY.replace('open_handoffs: 4', 'open_handoffs: 99'));
    const ask = (capability) => p.request({ capability }, 'big');
    const mails = [1, 2, 3].map(() => ask('mail'));
    expect(mails.map(({ types }) => types.includes('attempt.wanted'))).toEqual([true, true, false]);
    expect(mails[2].types).toContain('contacts.withheld');
    expect(p.view(mails[2].id).status).toBe('awaiting_human');
    expect(ask('hook').types).toContain('attempt.wanted');
    expect(p.request({ capability: 'mail' }).types).toContain('attempt.wanted');
    p.after('1h');
    expect(ask('mail').types).toContain('attempt.wanted');
  });

  test('are shared equally among partitions, rounded up', () => {
    const p = new Partition(POLICY);
    p.state.set('installation', '', { id: 'x', partitions: 3 });
    expect([1, 2, 3].map(() => p.request(WORK).error?.code)).toEqual([undefined, undefined, 'too_many_open']);
  });
});

describe('the gateway’s limits', () => {
  const actor = { kind: 'agent', id: 'hasty' };

  test('count requests by the minute in which they were sent, and never an answer', () => {
    const [rates, { policy }] = [new Rates(), new Partition(POLICY)];
    const send = (atMs, type = 'handoff.request') => rates.count({ type, actor }, policy, atMs);
    send(0);
    send(1000);
    expect(() => send(20_000)).toThrow(expect.objectContaining({ extras: { retry_after_seconds: 40 } }));
    send(20_000, 'handoff.answer');
    send(60_000);
  });

  test('queue a caller behind itself and let another pass', async () => {
    const timers = new Set();
    const turns = new PerCallerQueue({ setTimer: (_ms, fire) => (timers.add(fire), () => timers.delete(fire)) });
    const running = [];
    const hold = () => turns.take(actor, 10, () => new Promise((resolve) => running.push(resolve)));
    const calls = Array.from({ length: 1002 }, hold);
    expect(await turns.take({ kind: 'agent', id: 'a' }, 10, async () => 'served')).toBe('served');
    expect(running).toHaveLength(1000);
    running[0]();
    await expect.poll(() => running.length).toBe(1001);
    timers.forEach((fire) => fire());
    await expect(calls[1001]).rejects.toMatchObject({ code: 'rate_limited' });
    void turns.take({ kind: 'agent', id: 'b' }, 2 ** 25, () => new Promise(() => {}));
    await expect(turns.take({ kind: 'agent', id: 'b' }, 1, async () => {})).rejects.toMatchObject({ status: 429 });
  });

  test.each([
    [500, false],
    [25, true],
  ])('stop reading a flooded topic after twice %i commands (outcomes: %s)', async (length, isOutcome) => {
    const listeners = new Map();
    const window = new DoorWindow({
      runtime: { monotonic: () => 0, setTimer: () => () => {} },
      notices: { on: (key, listener) => (listeners.set(key, listener), () => listeners.delete(key)) },
      rows: { nextCommand: async () => 0 },
    });
    const half = (name) =>
      Array.from({ length }, (_, index) => ({ isOutcome, id: `${name}${index}`, partition: 0, offset: 0 }));
    const { signal } = new AbortController();
    await window.pass(half('first'), signal);
    const passing = window.pass(half('second'), signal);
    expect(await Promise.race([passing, new Promise((resolve) => setImmediate(resolve, 'held'))])).toBe('held');
    listeners.get(`reply/first${length - 1}`)();
    await passing;
  });

  test('bound the calls that wait, for each caller and for all', () => {
    const waits = new Waits({ all: 3, each: 2 });
    const wait = (id) => waits.of({ raw: new EventEmitter(), request: { actor: { kind: 'agent', id } } })(() => {});
    const [stop] = [wait('a'), wait('a')];
    expect(() => wait('a')).toThrow(/Too many/);
    wait('b');
    expect(() => wait('c')).toThrow(/Too many/);
    stop();
    wait('a');
  });
});

describe('over HTTP', () => {
  let site;
  beforeAll(async () => void (site = await Site.start({ policy: POLICY })));
  afterAll(() => site?.stop());

  test.each([
    ['hasty', WORK, 'rate_limited'],
    ['a', {}, 'too_many_open'],
  ])('%s gets 429 with Retry-After', async (agent, fields, code) => {
    await site.request(agent, aRequest(fields));
    await site.request(agent, aRequest(fields));
    const { status, headers, body } = await site.post(`agent:${agent}`, '/v1/handoffs', aRequest(fields));
    expect({ status, ...body }).toMatchObject({ status: 429, code, retryable: true });
    expect(Number(headers.get('retry-after'))).toBe(body.retry_after_seconds);
  });

  test('one claim hands out at most 8 MiB, and the next takes the rest', async () => {
    const context = { summary: 'word '.repeat(600_000) };
    for (let n = 0; n < 3; n++) await site.request('bulky', aRequest({ ...WORK, capability: 'bulk', context }));
    const claim = async () => (await site.post('agent:c', '/v1/claims', { max: 1000 })).body.claims.length;
    expect([await claim(), await claim()]).toEqual([2, 1]);
  });
});
