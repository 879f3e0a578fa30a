import { afterAll, beforeAll, expect, test } from 'vitest';
import { aRequest, BAD_REQUESTS } from './support/requests.ts';
import { Site } from './support/site.ts';

const POLICY = `agents: { a: {}, b: { capabilities: [work] }, c: {} }
humans: { reviewer-1: { roles: [compliance] } }
fallback: { role: compliance }`;

let site;
beforeAll(async () => (site = await Site.start({ policy: POLICY })));
afterAll(() => site.stop());

const forB = (fields = {}) => aRequest({ handoff_reason: 'competence_boundary', capability: 'work', ...fields });
const line = (value) =>
  Buffer.from(typeof value === 'string' || Buffer.isBuffer(value) ? value : JSON.stringify(value));
const lines = (values) => Buffer.concat(values.flatMap((value) => [line(value), line('\n')]));

async function batch(who, ...calls) {
  const { status, body } = await site.post(who, '/v1/batch', lines(calls.flat()));
  expect(status).toBe(200);
  const answers = body.trim().split('\n');
  return answers.map((text) => JSON.parse(text)).sort((x, y) => x.index - y.index);
}

test('each call is refused or accepted alone, with the error of its own route', async () => {
  const bad = BAD_REQUESTS.filter(([, , code]) => code !== 'too_large');
  const head = { type: 'handoff.request' };
  const answers = await batch('agent:a', ...bad.map(([, make]) => [head, make()]), [head, aRequest()], ['{', {}]);
  bad.forEach(([, , code, message], index) =>
    expect(answers[index].error).toMatchObject({ code, message: expect.stringMatching(message) }),
  );
  expect(answers.slice(bad.length)).toMatchObject([
    { handoff: { status: 'awaiting_human' } },
    { error: { code: 'invalid_json' } },
  ]);
});

test('a batch reaches only what its token could reach call by call', async () => {
  const { request_id } = await site.request('a', aRequest());
  const calls = ['handoff.get', 'handoff.cancel', 'policy.apply'].map((type) => [{ type, request_id }, {}]);
  const answers = await batch('agent:c', ...calls);
  expect(answers.map(({ error }) => error.code)).toEqual(['not_found', 'not_found', 'invalid_request']);
  expect(await site.post('human:reviewer-1', '/v1/batch', lines(calls[0]))).toMatchObject({ status: 403 });
});

test('a batch with a line missing, or with too many calls, changes nothing', async () => {
  const request = aRequest();
  const call = [{ type: 'handoff.request' }, request];
  expect(await site.post('agent:a', '/v1/batch', '')).toMatchObject({ status: 400 });
  expect(await site.post('agent:a', '/v1/batch', lines([...call, call[0]]))).toMatchObject({ status: 400 });
  expect(await site.post('agent:a', '/v1/batch', lines(Array(201).fill(call).flat()))).toMatchObject({ status: 413 });
  expect((await site.get('agent:a', `/v1/handoffs?task_id=${request.task_id}`)).body.handoffs).toEqual([]);
});

test('in the client, a result, a refusal and an abort do not wait for the rest of their batch', async () => {
  const [source, target] = [await site.agent('a'), await site.agent('b')];
  const worker = target.work(({ title }) => ({ answer: { choice: 'clear', rationale: title } }), { concurrency: 50 });
  const [first, second] = [new AbortController(), new AbortController()];
  const waiting = [first, second].map(({ signal }) => source.handoff(aRequest(), { signal }).catch((error) => error));
  const refused = source.handoff(aRequest({ title: '' })).catch((error) => error);
  const titles = Array.from({ length: 250 }, (_, n) => `Alert é ${n}`);
  const results = await Promise.all(titles.map((title) => source.handoff(forB({ title }))));
  expect(results.map(({ rationale }) => rationale)).toEqual(titles);
  expect(await refused).toMatchObject({ code: 'invalid_request', extras: { path: 'title' } });
  first.abort();
  expect(await waiting[0]).toMatchObject({ name: 'AbortError' });
  second.abort();
  expect(await waiting[1]).toMatchObject({ name: 'AbortError' });
  await worker.stop();
  expect(site.logs()).toContain('"msg":"batch"');
});

test('calls whose batch is cut by a crash are sent again, and end once', async () => {
  const source = await site.agent('a');
  const requests = [aRequest(), aRequest(), aRequest()];
  const results = Promise.all(requests.map((request) => source.handoff(request)));
  const ids = [];
  for (const request of requests) ids.push((await site.request('a', request)).request_id);
  await site.restart();
  for (const id of ids) await site.act('human:reviewer-1', 'answer', id, { choice: 'report' });
  expect(await results).toMatchObject(ids.map((request_id) => ({ request_id, choice: 'report' })));
});

test('checks that are made together share a request, and each gets what its own route would give', async () => {
  const [head, body] = [{ type: 'check.request', command_id: 'once' }, { task_id: 't' }];
  const [{ check }, { error }] = await batch('agent:a', [head, body], [head, {}]);
  expect(error).toMatchObject({ code: 'invalid_request', path: 'task_id' });
  const alone = await site.call('agent:a', 'POST', '/v1/checks', body, { headers: { 'idempotency-key': 'once' } });
  expect(alone.body).toEqual(check);

  const client = await site.agent('c');
  const scores = [0.1, 1, 0.2, 0.9];
  const signals = (score) => ({ rule_engine: score, model_judgment: score, data_completeness: score });
  const results = await Promise.all(scores.map((score) => client.check({ task_id: 't', signals: signals(score) })));
  expect(results.map(({ confidence }) => confidence.score)).toEqual(scores);
  await expect.poll(() => site.logs()).toMatch(/"checks":4,.*"msg":"batch"/);
});

test('a caller who hangs up before the first answer is no error of the server', async () => {
  const { request_id } = await site.request('a', aRequest());
  const hangUp = new AbortController();
  const body = lines([{ type: 'handoff.get', request_id, wait: 30 }, {}]);
  const headers = { authorization: `Bearer ${site.token('agent:a')}`, 'content-type': 'application/x-ndjson' };
  const before = site.logs().length;
  const sent = fetch(`${site.url}/v1/batch`, { method: 'POST', headers, body, signal: hangUp.signal }).catch(() => {});
  await site.request('a', aRequest());
  hangUp.abort();
  await sent;
  const { request_id: later } = await site.request('a', aRequest());
  await expect.poll(() => site.logs()).toContain(later);
  expect(site.logs().slice(before)).not.toContain('request failed');
});
