// The product as users meet it. It runs embedded, and on Kafka and Redis with each service in its own process.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { requestIdOf, verifyHops } from '../../sdk/index.ts';
import { startHook } from '../support/hook.ts';
import { aRequest, BAD_REQUESTS, PAYMENT } from '../support/requests.ts';
import { Site } from '../support/site.ts';

const policyWith = (hookUrl) => `
agents:
  a: { capabilities: [back] }
  b: { capabilities: [second] }
  c: { capabilities: [third] }
  slow: { capabilities: [slow] }
  poller: { capabilities: [poll] }
  stranger:
humans:
  ann: { roles: [compliance], contacts: { webhook: "${hookUrl}/ann" } }
  bob: { roles: [compliance] }
  eve: { roles: [other], contacts: { webhook: "${hookUrl}/broken" } }
routes:
  - { name: hook, when: { capability: hook }, steps: [{ human: ann, via: [webhook] }] }
  - { name: broken, when: { capability: broken }, steps: [{ human: eve, via: [webhook] }] }
  - { name: quick, when: { capability: quick }, steps: [{ agent: stranger, within: 300ms }, { role: compliance, within: 1h }] }
  - { name: pay, when: { category: spend_money }, steps: [{ role: compliance, approvals: 2 }] }
fallback: { role: compliance }
`;

const toAgent = (capability, fields = {}) => aRequest({ handoff_reason: 'competence_boundary', capability, ...fields });
const passTo = (capability, context) => ({ pass: { handoff_reason: 'competence_boundary', capability, context } });

export function endToEnd(options) {
  let site, hook, a;
  beforeAll(async () => {
    hook = await startHook(({ path }) => (path === '/broken' ? 302 : 204));
    site = await Site.start({ policy: policyWith(hook.url), ...options() });
    a = await site.agent('a');
  });
  afterAll(async () => {
    await site?.stop();
    hook.stop();
  });

  async function working(agent, handler, during, workOptions = {}) {
    const worker = (await site.agent(agent)).work(handler, workOptions);
    try {
      return await during();
    } finally {
      await worker.stop();
    }
  }

  describe('a case that people discuss', () => {
    const FORM = {
      type: 'object',
      properties: { risk: { enum: ['low', 'high'] }, amount: { type: 'number', minimum: 0 } },
      required: ['risk', 'amount'],
    };
    const say = (human, id, text) => site.act(`human:${human}`, 'messages', id, { text });
    const texts = async (id) => (await site.read(id)).messages?.map(({ text }) => text);

    test('an analyst takes it, asks the agent and gives it to a colleague, who answers by a form', async () => {
      const request = aRequest({ question: undefined, answer_schema: FORM });
      const id = requestIdOf('a', request.task_id, 'k1');
      const result = a.handoff(request, { onMessage: ({ from, text }) => `To ${from}: ${text.toUpperCase()}` });
      expect(Object.keys((await site.until(id, 'awaiting_human')).answer_schema.properties)).toEqual([
        'risk',
        'amount',
      ]);
      expect((await site.act('human:ann', 'reassign', id, { human: 'ann' })).body.held_by).toBe('ann');
      await say('ann', id, 'report');
      await expect.poll(() => texts(id)).toEqual(['report', 'To ann: REPORT']);
      await site.act('human:ann', 'reassign', id, { human: 'bob', note: 'Your customer' });
      await say('bob', id, 'sure?');
      await expect.poll(() => texts(id)).toHaveLength(4);

      const answer = (output) => site.act('human:bob', 'answer', id, { output });
      expect((await answer({ amount: -1 })).body.fields).toEqual([
        { path: 'output.risk', message: 'is required' },
        { path: 'output.amount', message: 'must be at least 0' },
      ]);
      await answer({ risk: 'low', amount: 7 });
      expect(await result).toMatchObject({ output: { risk: 'low', amount: 7 }, answered_by: { id: 'bob' } });
      expect(await a.handoff(request, { onMessage: () => 'Too late' })).toEqual(await result);
    });

    test('an agent that starts again gets the messages that it has not answered, and outlives a late reply', async () => {
      const { request_id: id } = await a.request(aRequest({ accepts_messages: true }));
      for (const text of ['first', 'second']) await say('ann', id, text);
      await a.message(id, 'To the first', { replyTo: 0 });
      const heard = [];
      const onMessage = async ({ text }) => {
        heard.push(text);
        await site.act('human:ann', 'answer', id, { choice: 'clear' });
        return 'After the end';
      };
      expect(await a.result(id, { onMessage })).toMatchObject({ choice: 'clear' });
      expect([heard, await texts(id)]).toEqual([['second'], ['first', 'second', 'To the first']]);
    });
  });

  describe('faults that users of other tools met', () => {
    test('one key sent five times, with a restart between, makes one handoff, one notification and one answer', async () => {
      const request = aRequest({ capability: 'hook', resume_state: { step: 3 } });
      const { request_id } = await a.request(request);
      expect(request_id).toBe(requestIdOf('a', request.task_id, 'k1'));
      expect((await site.request('a', request)).request_id).toBe(request_id);
      await expect.poll(async () => (await site.read(request_id)).contacts[0].status).toBe('delivered');
      await site.restart();
      expect((await a.request(request)).request_id).toBe(request_id);
      await site.act('human:ann', 'answer', request_id, { choice: 'clear' });
      const [fourth, fifth] = [await a.handoff(request), await a.handoff(request)];
      expect(fourth).toMatchObject({ choice: 'clear', answered_by: { id: 'ann' }, resume_state: { step: 3 } });
      expect(fifth).toEqual(fourth);
      expect(hook.about(request_id)).toHaveLength(1);
      await expect(a.request({ ...request, title: 'Other' })).rejects.toMatchObject({
        code: 'idempotency_conflict',
        extras: { request_id },
      });
    });

    test('three open handoffs in one task, answered in reverse, each get their own answer', async () => {
      const requests = ['one', 'two', 'three'].map((key) =>
        aRequest({ task_id: 'trio', idempotency_key: key, question: undefined }),
      );
      const ids = [];
      for (const request of requests) ids.push((await a.request(request)).request_id);
      const results = Promise.all(ids.map((id) => a.result(id)));
      for (const index of [2, 1, 0]) await site.act('human:bob', 'answer', ids[index], { output: { index } });
      const ended = await results;
      expect(ended.map(({ output }) => output.index)).toEqual([0, 1, 2]);
      expect(ended.map(({ hops }) => hops[0].prev_hash)).toEqual([null, ended[0].hops[0].hash, ended[1].hops[0].hash]);
    });

    test('fifty trace steps go warm from A to B to C, in order and unchanged', async () => {
      const trace = Array.from({ length: 50 }, (_, n) => ({
        kind: 'tool_call',
        name: `t${n}`,
        input: { 10: n, 9: 'é😀\n' },
        output: [n / 3, null],
      }));
      let seen;
      const answer = (handoff) => ((seen = handoff), { answer: { choice: 'report' } });
      const result = await working(
        'b',
        () => passTo('third', { summary: 'From B' }),
        () => working('c', answer, () => a.handoff(toAgent('second', { context: { summary: 'From A', trace } }))),
      );
      expect(seen.hops.map(({ context }) => context.summary)).toEqual(['From A', 'From B']);
      expect(seen.hops[0].context.trace).toEqual(trace);
      expect(verifyHops(seen.hops)).toBe(true);
      expect(result).toMatchObject({ status: 'completed', choice: 'report', answered_by: { kind: 'agent', id: 'c' } });
    });

    test('when B passes back to A, a person gets it, with the path', async () => {
      const { request_id } = await a.request(toAgent('second'));
      await working(
        'b',
        () => passTo('back', { summary: 'Yours' }),
        () => site.until(request_id, 'awaiting_human'),
      );
      const { hops } = await site.read(request_id, 'human:bob');
      expect(hops.map(({ source_agent, target }) => `${source_agent}>${target}`)).toEqual(['a>b', 'b>compliance']);
      expect(hops[1].routed_by).toMatch(/loop: a is already on the path/);
    });
  });

  describe('workers', () => {
    test('keep a lease alive through work that outlasts it, several at once', async () => {
      const started = [];
      const handler = async ({ request_id, last_updated_at }) => {
        started.push(request_id);
        const heldFor = async () =>
          Date.parse((await site.read(request_id)).last_updated_at) - Date.parse(last_updated_at);
        await expect.poll(heldFor, { timeout: 45_000 }).toBeGreaterThan(9000);
        return { answer: { choice: 'clear' } };
      };
      const three = () => Promise.all([1, 2, 3].map(() => a.handoff(toAgent('slow'))));
      const results = await working('slow', handler, three, { concurrency: 3, leaseSeconds: 9 });
      expect(results.map(({ choice }) => choice)).toEqual(['clear', 'clear', 'clear']);
      expect(started).toHaveLength(3);
    });

    test('hear of a cancel through their signal', async () => {
      const { request_id } = await a.request(toAgent('slow'));
      let aborted = false;
      const handler = async (_handoff, { signal }) => {
        await new Promise((resolve) => signal.addEventListener('abort', resolve));
        aborted = true;
        return { answer: { choice: 'clear' } };
      };
      const cancel = async () => {
        await site.until(request_id, 'claimed');
        await a.cancel(request_id);
        await expect.poll(() => aborted).toBe(true);
      };
      await working('slow', handler, cancel, { leaseSeconds: 3 });
      expect((await a.result(request_id)).status).toBe('cancelled');
    });

    test.each([
      ['throws', () => Promise.reject(new Error('private detail')), 'handler_error'],
      ['gives an unlisted choice', () => ({ answer: { choice: 'maybe' } }), 'invalid_reaction'],
    ])('fail a handoff whose handler %s', async (_name, handler, code) => {
      const errors = [];
      const result = await working('slow', handler, () => a.handoff(toAgent('slow')), {
        onError: (error) => errors.push(error),
      });
      expect(result).toMatchObject({ status: 'failed', error: { code, may_have_contacted: false } });
      expect(JSON.stringify(result)).not.toContain('private detail');
      expect(errors).toHaveLength(1);
    });

    test('get requests with no claim, each once, and never more than their concurrency', async () => {
      const [handled, results, grantedAtOnce] = [[], [], new Set()];
      let [running, most] = [0, 0];
      const handler = async ({ request_id, hops, created_at, last_updated_at }) => {
        // A claim is a later command, so it has a later time.
        if (last_updated_at === created_at) grantedAtOnce.add(request_id);
        most = Math.max(most, ++running);
        await nextTurn();
        running--;
        handled.push([request_id, hops[0].context.summary]);
        return { answer: { choice: 'clear' } };
      };
      const ask = async () => {
        const { request_id } = await a.handoff(toAgent('slow'));
        results.push([request_id, aRequest().context.summary]);
        return grantedAtOnce.has(request_id);
      };
      const load = async () => {
        await expect.poll(ask).toBe(true);
        await Promise.all(Array.from({ length: 20 }, ask));
      };
      await working('slow', handler, load, { concurrency: 3, leaseSeconds: 600 });
      expect(handled.sort()).toEqual(results.sort());
      expect(most).toBeLessThanOrEqual(3);
    });

    test('lose the handoff when their lease runs out', async () => {
      const { request_id } = await a.request(toAgent('poll'));
      const dead = await site.claim('poller', { lease_seconds: 0.2 });
      const alive = await site.claim('poller');
      const answer = ({ lease }) => site.act('agent:poller', 'answer', request_id, { lease, choice: 'clear' });
      expect(await answer(dead)).toMatchObject({ status: 409, body: { code: 'stale_lease' } });
      expect(await answer(alive)).toMatchObject({ status: 200, body: { status: 'completed' } });
      expect(await answer(alive)).toMatchObject({ status: 409, body: { code: 'already_settled' } });
    });

    test('see no context of a cold handoff, by any route', async () => {
      const context = { summary: 'HIDDEN', facts: { HIDDEN: 1 }, pointers: ['txn://1'] };
      const { request_id } = await a.request(
        toAgent('poll', { handoff_reason: 'tool_failure', context, metadata: { m: 'HIDDEN' }, resume_state: 'HIDDEN' }),
      );
      const seen = [await site.read(request_id, 'agent:poller'), (await site.get('agent:poller', '/v1/handoffs')).body];
      await working(
        'poller',
        (handoff) => (seen.push(handoff), { answer: { choice: 'clear' } }),
        () => a.result(request_id),
      );
      expect(JSON.stringify(seen)).not.toContain('HIDDEN');
      expect(seen[2]).toMatchObject({ pointers: ['txn://1'], hops: [{ transfer_mode: 'cold' }] });
      expect(verifyHops(seen[2].hops)).toBe(true);
    });
  });

  describe('people', () => {
    test('get a signed webhook without the trace', async () => {
      const context = { summary: 'The summary', trace: [{ kind: 'thought', output: 'HIDDEN' }] };
      const { request_id } = await a.request(aRequest({ capability: 'hook', context }));
      await expect.poll(() => hook.about(request_id)).toHaveLength(1);
      const [{ text, headers }] = hook.about(request_id);
      const secret = readFileSync(join(site.data, 'webhook-secret'), 'utf8').trim();
      expect(new Webhook(secret).verify(text, headers).data).toMatchObject({ human: 'ann', summary: 'The summary' });
      expect(text).not.toContain('HIDDEN');
      await site.act('human:ann', 'decline', request_id);
      expect((await a.result(request_id)).status).toBe('declined');
    });

    test('who cannot be reached fail the handoff, and a redirect is not followed', async () => {
      expect(await a.handoff(aRequest({ capability: 'broken' }))).toMatchObject({
        status: 'failed',
        error: { code: 'contact_failed' },
      });
      expect(hook.calls.map(({ path }) => path)).not.toContain('/elsewhere');
    });

    test('take over when an agent’s step runs out, and expiry reports the safe default', async () => {
      const { request_id } = await a.request(aRequest({ capability: 'quick' }));
      expect((await site.until(request_id, 'awaiting_human')).hops[1].routed_by).toMatch(/did not answer in time/);
      const expired = await a.handoff(aRequest({ expires_in_seconds: 0.2, safe_default: 'clear' }));
      expect(expired).toMatchObject({ status: 'expired', default_choice: 'clear' });
      expect(expired.choice).toBeUndefined();
    });

    test('approve an action in twos, and the approval is spent once', async () => {
      const { request_id, action_hash } = await a.request(aRequest({ question: undefined, action: PAYMENT }));
      for (const name of ['ann', 'bob'])
        await site.act(`human:${name}`, 'answer', request_id, { choice: 'approve', action_hash });
      const { approved_action: action, signoffs } = await a.result(request_id);
      expect(signoffs.map(({ human }) => human)).toEqual(['ann', 'bob']);
      await a.redeem(request_id, { action, redemption_key: 'run-1' });
      await expect(a.redeem(request_id, { action, redemption_key: 'run-2' })).rejects.toMatchObject({
        code: 'already_redeemed',
      });
    });
  });

  describe('the HTTP door', () => {
    test.each(BAD_REQUESTS)('refuses %s and serves the next request', async (_name, bytes, code, message) => {
      const { body, headers } = await site.post('agent:a', '/v1/handoffs', bytes({}));
      expect(headers.get('content-type')).toMatch(/^application\/problem\+json/);
      expect(body).toMatchObject({ code, retryable: false, detail: expect.stringMatching(message) });
      await site.request('a', aRequest());
    });

    test('carries a handoff just under 4 MiB', async () => {
      const summary = 'word '.repeat(830_000);
      const { request_id } = await a.request(aRequest({ context: { summary } }));
      await site.act('human:bob', 'answer', request_id, { choice: 'clear' });
      expect((await a.result(request_id)).hops[0].context.summary === summary).toBe(true);
    });

    test('shows a handoff to its parties only, and stops a revoked token', async () => {
      const { request_id } = await a.request(aRequest());
      const status = async (who) => (await site.get(who, `/v1/handoffs/${request_id}`)).status;
      const callers = ['agent:a', 'human:ann', 'auditor', 'agent:b', 'human:eve', 'agent:nobody', undefined];
      expect(await Promise.all(callers.map(status))).toEqual([200, 200, 200, 404, 404, 403, 401]);
      const token = site.token('agent:a');
      const whoami = async (text) =>
        (await site.call(undefined, 'GET', '/v1/whoami', undefined, { headers: { authorization: `Bearer ${text}` } }))
          .status;
      expect([await whoami(token), await whoami(`${token}x`)]).toEqual([200, 401]);
      expect(await site.cli('admin', ['token', '--revoke', token])).toMatchObject({ code: 0 });
      expect(await whoami(token)).toBe(401);
    });

    test('gives no work to a poll whose token was revoked while it waited', async () => {
      const token = site.token('agent:poller');
      const headers = { authorization: `Bearer ${token}` };
      const poll = site.call(undefined, 'POST', '/v1/claims', { wait_seconds: 30 }, { headers });
      await site.cli('admin', ['token', '--revoke', token]);
      const { request_id } = await a.request(toAgent('poll'));
      expect((await poll).status).toBe(401);
      await a.cancel(request_id);
    });

    test('lists by task, key and status, a page at a time', async () => {
      const ids = [];
      for (const key of ['p', 'q', 'r'])
        ids.unshift((await site.request('c', aRequest({ task_id: 'paged', idempotency_key: key }))).request_id);
      await site.act('agent:c', 'cancel', ids[1]);
      const list = async (query, next = '') => {
        const { body } = await site.get('agent:c', `/v1/handoffs?${query}${next && `&next=${next}`}`);
        return [
          ...body.handoffs.map(({ request_id }) => request_id),
          ...(body.next ? await list(query, body.next) : []),
        ];
      };
      expect(await list('task_id=paged&limit=2')).toEqual(ids);
      expect(await list('idempotency_key=p')).toEqual([ids[2]]);
      expect(await list('status=cancelled')).toEqual([ids[1]]);
      const { created_at } = await site.read(ids[1]);
      const made = async (id) => (await site.read(id)).created_at;
      const [later, earlier] = [await list(`since=${created_at}&limit=1`), await list(`until=${created_at}&limit=1`)];
      expect([...later, ...earlier]).toEqual(await list('limit=500'));
      for (const id of later) expect((await made(id)) >= created_at).toBe(true);
      for (const id of earlier) expect((await made(id)) < created_at).toBe(true);
      expect(await list('task_id=paged&since=2999-01-01')).toEqual([]);
      expect((await list('status=open&limit=1')).sort()).toEqual([ids[0], ids[2]].sort());
    });
  });

  test('a policy changes without a restart, and a restart does not undo it', async () => {
    const file = join(site.folder, 'new.yaml');
    writeFileSync(
      file,
      policyWith(hook.url).replace('  stranger:', '  stranger:\n  newcomer: { capabilities: [new] }'),
    );
    expect(await site.cli('admin', ['policy', 'apply', file])).toMatchObject({ code: 0 });
    const result = await working(
      'newcomer',
      () => ({ answer: { choice: 'report' } }),
      () => a.handoff(toAgent('new')),
    );
    expect(result.answered_by.id).toBe('newcomer');
    await site.restart();
    expect((await site.request('a', toAgent('new'))).hops[0].target).toBe('newcomer');
  });

  test('the ledger verifies, ends each handoff once, and holds no address', async () => {
    await a.handoff(aRequest({ expires_in_seconds: 0.01 }));
    const events = await site.verifiedEvents();
    const endings = events.filter(({ type }) =>
      /^handoff\.(completed|declined|unanswered|expired|cancelled|failed)$/.test(type),
    );
    expect(endings.length).toBeGreaterThan(0);
    expect(new Set(endings.map(({ request_id }) => request_id)).size).toBe(endings.length);
    expect(events.filter(({ type }) => type === 'command.faulted')).toEqual([]);
    expect(JSON.stringify(events).includes(hook.url)).toBe(false);
    expect(site.logs()).not.toContain(hook.url);
    expect((await site.get(undefined, '/metrics')).body).toContain('passdown_http_request_seconds');
  });
}
