// Every route of a server with every option on, as every kind of caller. A route without a row here fails.
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { untilReady } from '../server/processes.ts';
import { issueToken, secretOf } from '../server/secrets.ts';
// From the build, which has the inbox's bundled files.
import { SERVICES, startServer } from '../dist/server/server.js';
import { OPERATIONS } from '../schemas/specs/operations.ts';
import { aPayment, INBOX_POLICY, Visitor } from './support/inbox.ts';
import { aRequest } from './support/requests.ts';
import { scratch } from './support/site.ts';

/** The handoff is `source`'s. It goes to `target`, whose approval is a proposal, and then to `signer`. */
const PRINCIPALS = {
  source: { kind: 'agent', id: 'a' },
  target: { kind: 'agent', id: 'b' },
  stranger: { kind: 'agent', id: 'stranger' },
  signer: { kind: 'human', id: 'ann' },
  outsider: { kind: 'human', id: 'eve' },
  auditor: { kind: 'auditor', id: 'auditor' },
  admin: { kind: 'admin', id: 'admin' },
};
const AGENTS = ['source', 'target', 'stranger'];
const PEOPLE = ['signer', 'outsider'];
const STAFF = ['auditor', 'admin'];
const TOKENS = [...AGENTS, ...PEOPLE, ...STAFF];
const PARTIES = ['source', 'target', 'signer', ...STAFF];
const inBrowser = (names) => names.map((name) => `${name}'s session`);
const SESSIONS = inBrowser([...PEOPLE, ...STAFF]);
const INVALID = ['nobody', 'a foreign token', 'an expired token', 'a revoked token', 'a revoked session'];
const ANYONE = [...TOKENS, ...SESSIONS, ...INVALID, 'an unlisted person', 'an unlisted agent'];

const POLICY =
  INBOX_POLICY.replace('a: {}', 'a: { spot_checks: { rate: 1, risk: 0.05, role: compliance } }') + 'vault: {}\n';
const TITLE = 'Known to its parties alone';
const context = { summary: 'More' };
const reason = () => ({ reason: 'A drill' });
const sms = () => ({ channel: 'sms' });
const lease = ({ lease }) => ({ lease });
const approval = ({ lease, action_hash }) => ({ lease, action_hash, choice: 'approve' });
const PAGES = [
  '',
  '/',
  '/sign-in',
  '/ended',
  '/handoffs/:id',
  '/contacts',
  '/away',
  '/overview',
  '/story',
  '/suspensions',
  '/erasure',
  '/spot-checks',
  '/autonomy',
];

/**
 * Each row is the route, who gets past its guard, and how to call it. They must get `status`, by default any success.
 * `at` is how far the handoff has come: `held` by the target, `proposed` (the default) or `approved`.
 * `name` fills the path, and is the signer's by default.
 */
const TABLE = [
  ...['/healthz', '/readyz', '/metrics', '/openapi.json'].map((path) => [`GET ${path}`, ANYONE]),
  ['POST /v1/handoffs', AGENTS, { body: () => aRequest() }],
  ['POST /v1/masks', AGENTS, { body: () => ({ value: 'text' }) }],
  ['POST /v1/previews', AGENTS, { body: () => aRequest() }],
  ['POST /v1/checks', AGENTS, { body: () => ({ task_id: 'checked' }) }],
  ['POST /v1/claims', AGENTS],
  ['POST /v1/claims/stream', AGENTS, { stream: true }],
  [
    'POST /v1/batch',
    AGENTS,
    { body: ({ request_id }) => `${JSON.stringify({ type: 'handoff.get', request_id })}\n{}\n` },
  ],
  ['GET /v1/handoffs', TOKENS, { query: ({ task_id }) => `task_id=${task_id}` }],
  ['GET /v1/handoffs', TOKENS, { query: () => 'status=open&view=brief' }],
  ['GET /v1/changes', TOKENS, { stream: true }],
  ['GET /v1/whoami', TOKENS],
  ['POST /v1/attachments', AGENTS, { query: () => 'task_id=t&name=a.json' }],
  ['GET /v1/attachments/:attachment_id', PARTIES],
  ['GET /v1/handoffs/:id', PARTIES],
  ['POST /v1/handoffs/:id/answer', ['target'], { at: 'held', body: approval }],
  ['POST /v1/handoffs/:id/answer', ['signer'], { body: approval }],
  ['POST /v1/handoffs/:id/decline', ['target'], { at: 'held', body: lease }],
  ['POST /v1/handoffs/:id/decline', ['signer'], { body: lease }],
  [
    'POST /v1/handoffs/:id/pass',
    ['target'],
    { at: 'held', body: ({ lease }) => ({ lease, handoff_reason: 'missing_context', context }) },
  ],
  ['POST /v1/handoffs/:id/heartbeat', ['target'], { at: 'held', body: lease }],
  ['POST /v1/handoffs/:id/fail', ['target'], { at: 'held', body: lease }],
  ['POST /v1/handoffs/:id/cancel', ['source', 'admin']],
  ['POST /v1/handoffs/:id/reassign', ['signer', 'admin'], { body: () => ({ human: 'ann' }) }],
  ['POST /v1/handoffs/:id/messages', ['source', 'signer'], { body: () => ({ text: 'Why?' }) }],
  [
    'POST /v1/handoffs/:id/redeem',
    ['source'],
    { at: 'approved', body: ({ action }) => ({ action, redemption_key: 'k' }) },
  ],
  [
    'POST /v1/outcomes',
    ['source', 'target', 'signer'],
    { at: 'approved', body: ({ request_id }) => ({ request_id, correct: true }) },
  ],
  ['GET /v1/contacts/:name', ['signer', ...STAFF]],
  ['POST /v1/contacts/:name/verify', ['signer'], { body: () => ({ ...sms(), code: '123456' }), status: 409 }],
  ['POST /v1/contacts/:name/consent', ['signer'], { body: () => ({ channel: 'email' }) }],
  ['POST /v1/contacts/:name/test', ['signer'], { body: sms, status: 409 }],
  ['POST /v1/contacts/:name/enroll', ['signer'], { body: sms }],
  ['POST /v1/contacts/:name/revoke', ['signer', 'admin'], { body: sms }],
  ['GET /v1/policy', STAFF],
  ['PUT /v1/policy', ['admin'], { body: () => POLICY }],
  ['GET /v1/suspensions', STAFF],
  ['GET /v1/absences', [...PEOPLE, ...STAFF]],
  ['POST /v1/people/:name/away', ['signer', 'admin'], { body: () => ({ until: null }) }],
  ['GET /v1/on-call', [...PEOPLE, ...STAFF]],
  ['GET /v1/spot-checks', ['signer']],
  ['GET /v1/agents/:name/autonomy', ['signer', ...STAFF], { name: 'a' }],
  ['POST /v1/agents/:name/autonomy/restore', ['admin'], { name: 'a' }],
  ['POST /v1/tokens', ['admin'], { body: () => ({ agent: 'a' }) }],
  ['POST /v1/tokens/revoke', ['admin'], { body: () => ({ token_id: 'unused' }) }],
  ['POST /v1/upgrade', ['admin']],
  ['POST /v1/erasures', ['admin'], { body: ({ task_id }) => ({ task_id }), status: 409 }],
  ['POST /v1/holds', ['admin'], { body: () => ({ subject: 'customer://1' }) }],
  ['POST /v1/holds/release', ['admin'], { body: () => ({ subject: 'customer://1' }) }],
  ['GET /v1/holds', STAFF],
  ['POST /v1/contents', STAFF, { body: () => ({ pointers: [], purpose: 'program' }) }],
  ['POST /v1/subjects/tasks', STAFF, { body: () => ({ subject: 'customer://1' }) }],
  ...['suspend', 'resume'].flatMap((verb) => [
    [`POST /v1/agents/:name/${verb}`, ['admin'], { name: 'stranger' }],
    [`POST /v1/people/:name/${verb}`, ['admin'], { name: 'eve' }],
  ]),
  ['GET /v1/ledger/key', STAFF],
  ['GET /v1/ledger/checkpoints', STAFF],
  ['GET /v1/ledger/records', STAFF, { query: ({ task_id }) => `task_id=${task_id}` }],
  ['GET /v1/ledger/evidence', STAFF, { query: ({ task_id }) => `task_id=${task_id}` }],
  ['GET /v1/ledger/shards/:shard/records', STAFF, { query: () => 'to_byte=100' }],
  ['GET /v1/ledger/shards/:shard/inclusion', STAFF, { query: () => 'seq=0&size=2' }],
  ['GET /v1/ledger/shards/:shard/consistency', STAFF, { query: () => 'from=1&to=2' }],

  // These want a provider's signature or an emailed ticket, and no token or session stands in for one.
  ...['slack', 'twilio/call', 'twilio/call-status', 'twilio/sms', 'twilio/sms-status'].map((name) => [
    `POST /channels/${name}`,
    [],
  ]),
  ['GET /channels/answer/:ticket', []],
  ['POST /channels/answer/:ticket', []],

  ...PAGES.map((path) => [`GET /inbox${path}`, ANYONE]),
  ['GET /inbox/assets/main.css', ANYONE],
  ['GET /inbox/assets/icon.svg', ANYONE],
  ['GET /inbox/assets/main.js', ANYONE],
  ['GET /inbox/oidc/start', ANYONE, { status: 303 }],
  ['GET /inbox/oidc/callback', ANYONE, { status: 303 }],
  ['GET /inbox/api/session', ANYONE],
  ['POST /inbox/api/sign-in', [], { body: () => ({ token: tokenOf(PRINCIPALS.target) }) }],
  ['GET /inbox/api/queue', SESSIONS],
  ['GET /inbox/api/queue', SESSIONS, { at: 'approved', query: () => 'view=ended' }],
  ['GET /inbox/api/live', SESSIONS, { stream: true }],
  ['GET /inbox/api/handoffs/:id', inBrowser(['signer', ...STAFF])],
  ['GET /inbox/api/handoffs/:id/attachments', inBrowser(['signer', ...STAFF])],
  ['GET /inbox/api/handoffs/:id/attachments/:attachment_id', inBrowser(['signer', ...STAFF])],
  [
    'POST /inbox/api/handoffs/:id/answer',
    inBrowser(['signer']),
    { body: ({ receipt }) => ({ receipt, choice: 'approve' }) },
  ],
  ['POST /inbox/api/handoffs/:id/decline', inBrowser(['signer']), { body: ({ receipt }) => ({ receipt }) }],
  ['POST /inbox/api/handoffs/:id/cancel', inBrowser(['admin']), { body: reason }],
  [
    'POST /inbox/api/handoffs/:id/reassign',
    inBrowser(['signer', 'admin']),
    { body: () => ({ ...reason(), human: 'ann' }) },
  ],
  ['POST /inbox/api/handoffs/:id/messages', inBrowser(['signer']), { body: () => ({ text: 'Why?' }) }],
  ['POST /inbox/api/people/:name/away', inBrowser(['signer', 'admin']), { body: () => ({ until: null }) }],
  ['GET /inbox/api/absences', SESSIONS],
  ...['suspend', 'resume'].flatMap((verb) => [
    [`POST /inbox/api/agents/:name/${verb}`, inBrowser(['admin']), { name: 'stranger', body: reason }],
    [`POST /inbox/api/people/:name/${verb}`, inBrowser(['admin']), { name: 'eve', body: reason }],
  ]),
  ['GET /inbox/api/handoffs/:id/hindrances', inBrowser(STAFF)],
  ['GET /inbox/api/spot-checks', inBrowser(['signer'])],
  // Any listed person may report on a check, and an empty body shows that the session got that far.
  ['POST /inbox/api/spot-checks', inBrowser(PEOPLE), { status: 400 }],
  ['GET /inbox/api/autonomy', SESSIONS],
  ['GET /inbox/api/autonomy/:name', inBrowser(['signer', ...STAFF]), { name: 'a' }],
  ['POST /inbox/api/autonomy/:name/restore', inBrowser(['admin']), { name: 'a', body: reason }],
  [
    'POST /inbox/api/erasures',
    inBrowser(['admin']),
    { body: ({ task_id }) => ({ task_id, ...reason() }), status: 409 },
  ],
  ...['holds', 'holds/release'].map((path) => [
    `POST /inbox/api/${path}`,
    inBrowser(['admin']),
    { body: () => ({ subject: 'customer://1', ...reason() }) },
  ]),
  ['GET /inbox/api/holds', inBrowser(STAFF)],
  ['GET /inbox/api/directory', inBrowser(STAFF)],
  ['GET /inbox/api/overview', inBrowser(STAFF)],
  ['GET /inbox/api/story', inBrowser(STAFF), { query: ({ task_id }) => `task_id=${task_id}` }],
  ['GET /inbox/api/report', inBrowser(STAFF), { query: ({ task_id }) => `task_id=${task_id}` }],
  ['GET /inbox/api/contacts', inBrowser(PEOPLE)],
  // These name no person: each session acts on its own, and an empty body shows that it got that far.
  ...['enroll', 'verify', 'consent', 'revoke', 'test'].map((verb) => [
    `POST /inbox/api/contacts/${verb}`,
    inBrowser(PEOPLE),
    { status: 400 },
  ]),
  ['POST /inbox/api/sign-out', SESSIONS],
];

const [data, routes, headersOf] = [scratch(), new Set(), {}];
const tokenOf = (principal, lifetimeMs) => issueToken(secretOf(data, {}), principal, lifetimeMs).token;
const bearer = (token) => ({ authorization: `Bearer ${token}` });
let server, providers;

async function call(caller, method, path, body, stream = false) {
  const headers = { 'content-type': 'application/json', ...headersOf[caller] };
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  const response = await fetch(server.url + path, { method, headers, body: text, redirect: 'manual' });
  if (stream && response.ok) await response.body.cancel();
  return { status: response.status, text: stream && response.ok ? '' : await response.text() };
}

async function must(caller, method, path, body) {
  const { status, text } = await call(caller, method, path, body);
  expect(status, text).toBeLessThan(300);
  return JSON.parse(text);
}

async function aHandoff(at) {
  const request = aPayment({
    title: TITLE,
    capability: 'second',
    action: { name: 'wipe', category: 'delete', args: {} },
  });
  const { attachment_id } = await must('source', 'POST', `/v1/attachments?task_id=${request.task_id}&name=a`, TITLE);
  request.context.attachments = [attachment_id];
  const handoff = { ...(await must('source', 'POST', '/v1/handoffs', request)), attachment_id };
  const { request_id } = handoff;
  const { claims } = await must('target', 'POST', '/v1/claims', { lease_seconds: 3600 });
  handoff.lease = claims[0].lease;
  if (at === 'held') return handoff;
  await must('target', 'POST', `/v1/handoffs/${request_id}/answer`, approval(handoff));
  const { receipt } = await must("signer's session", 'GET', `/inbox/api/handoffs/${request_id}`);
  if (at === 'approved') await must('signer', 'POST', `/v1/handoffs/${request_id}/answer`, approval(handoff));
  return { ...handoff, receipt };
}

beforeAll(async () => {
  // It stands where each provider would be, and is always down.
  providers = createServer((_request, response) => response.writeHead(503).end()).listen(0, '127.0.0.1');
  await once(providers, 'listening');
  const address = `127.0.0.1:${providers.address().port}`;
  const env = {
    PASSDOWN_PUBLIC_URL: `http://${address}`,
    PASSDOWN_OIDC_ISSUER: `http://${address}`,
    PASSDOWN_OIDC_CLIENT_ID: 'passdown',
    PASSDOWN_SMTP_URL: `smtp://${address}`,
    PASSDOWN_EMAIL_FROM: 'passdown@example.com',
    PASSDOWN_TWILIO_API_URL: `http://${address}`,
    PASSDOWN_TWILIO_ACCOUNT_SID: `AC${'0'.repeat(32)}`,
    PASSDOWN_TWILIO_AUTH_TOKEN: 'test',
    PASSDOWN_TWILIO_SMS_FROM: '+15555550199',
    PASSDOWN_SLACK_API_URL: `http://${address}`,
    PASSDOWN_SLACK_BOT_TOKEN: 'xoxb-test',
    PASSDOWN_SLACK_SIGNING_SECRET: 'test',
  };
  const policyFile = join(data, 'passdown.yaml');
  writeFileSync(policyFile, POLICY);
  const note = ({ method, url }) => [method].flat().forEach((one) => routes.add(`${one} ${url}`));
  const onFastify = ({ fastify }) => fastify.addHook('onRoute', note);
  subscribe('fastify.initialization', onFastify);
  server = await startServer({
    services: SERVICES,
    policyFile,
    data,
    env,
    port: 0,
    host: '127.0.0.1',
    onFatal: console.error,
  });
  unsubscribe('fastify.initialization', onFastify);
  await untilReady(server.url);

  const session = async (token) => (await Visitor.with(server.url, { token })).headers;
  for (const [name, principal] of Object.entries(PRINCIPALS)) {
    headersOf[name] = bearer(tokenOf(principal));
    if (principal.kind !== 'agent') headersOf[`${name}'s session`] = await session(tokenOf(principal));
  }
  const revoked = tokenOf(PRINCIPALS.admin);
  Object.assign(headersOf, {
    'a foreign token': bearer(issueToken('another secret', PRINCIPALS.admin).token),
    'an expired token': bearer(tokenOf(PRINCIPALS.admin, -1)),
    'a revoked token': bearer(revoked),
    'a revoked session': await session(revoked),
    'an unlisted person': bearer(tokenOf({ kind: 'human', id: 'b' })),
    'an unlisted agent': bearer(tokenOf({ kind: 'agent', id: 'ann' })),
  });
  await must('a revoked token', 'GET', '/v1/whoami');
  await must('admin', 'POST', '/v1/tokens/revoke', { token: revoked });
}, 180_000);

afterAll(async () => {
  await server?.close();
  providers?.close();
  rmSync(data, { recursive: true, force: true });
});

test('every route has a row, and every row a route', () => {
  // Fastify answers HEAD with the guard and the handler of GET.
  const served = new Set([...routes].map((route) => route.replace(/^HEAD/, 'GET')));
  expect([...served].sort()).toEqual([...new Set(TABLE.map(([route]) => route))].sort());
});

test('the OpenAPI document has every route but the pages and the providers’ callbacks', () => {
  const documented = OPERATIONS.map(({ method, path }) => `${method.toUpperCase()} ${path.replace(/{(\w+)}/g, ':$1')}`);
  const served = [...routes].filter((route) => /^(?!HEAD)\w+ \/(v1\/|(?!inbox$)[\w.]+$)/.test(route));
  expect(documented.sort()).toEqual(served.sort());
});

test.each(TABLE)(
  '%s lets in only those of its row',
  async (route, allowed, { at, body, query, status, stream, name = 'ann' } = {}) => {
    const [method, pattern] = route.split(' ');
    const send = async (caller, handoff) => {
      const values = {
        attachment_id: handoff.attachment_id,
        id: handoff.request_id,
        name,
        shard: '0',
        ticket: handoff.request_id,
      };
      const path = pattern.replace(/:(\w+)/g, (_, part) => values[part]) + (query ? `?${query(handoff)}` : '');
      const answer = await call(caller, method, path, method === 'GET' ? undefined : (body?.(handoff) ?? {}), stream);
      const party = [...PARTIES, ...inBrowser(PARTIES)].includes(caller) && allowed !== ANYONE;
      if (!party) expect(answer.text, caller).not.toContain(TITLE);
      return answer;
    };
    const handoff = await aHandoff(at);
    const read = () => must('auditor', 'GET', `/v1/handoffs/${handoff.request_id}`);
    const before = await read();

    // A token is nothing to the inbox, and a session nothing to /v1.
    const unknownHere = [...INVALID, ...(pattern.startsWith('/v1') ? SESSIONS : TOKENS)];
    for (const caller of ANYONE.filter((name) => !allowed.includes(name))) {
      const refusals = allowed.length > 0 && unknownHere.includes(caller) ? [401] : [401, 403, 404, 409];
      expect(refusals, caller).toContain((await send(caller, handoff)).status);
    }
    expect(await read()).toEqual(before);

    for (const caller of allowed) {
      const answer = await send(caller, handoff);
      if (status) expect(answer.status, `${caller}: ${answer.text}`).toBe(status);
      else expect(answer.status, `${caller}: ${answer.text}`).toBeLessThan(300);
    }
    if (allowed.includes('target') && at === 'held') expect((await read()).status).not.toBe('completed');
  },
);
