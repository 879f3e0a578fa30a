// One history is moved from a data folder to the cluster, with a kill in the middle. The tests go in order.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { SqliteLog } from '../../bus/sqlite/log.ts';
import { canonical } from '../../core/engine/canonical.ts';
import { verifyReceipt } from '../../sdk/index.ts';
import { runSql } from '../servers/postgres.ts';
import { releasedBuild } from '../servers/release.ts';
import { startHook } from '../support/hook.ts';
import { recordsOf } from '../support/kcat.ts';
import { Move } from '../support/move.ts';
import { aRequest, PAYMENT } from '../support/requests.ts';
import { cli, Site } from '../support/site.ts';
import { expectNoDifference, saveCheckpoints } from '../upgrades/open-work.ts';

const policyWith = (webhook) => `
vault: {}
agents: { source: {}, on-kafka: {}, on-http: {} }
humans:
  ann: { roles: [review] }
  cay: { contacts: { webhook: "${webhook}" } }
routes:
  - { name: kafka, when: { capability: kafka }, steps: [{ agent: on-kafka }] }
  - { name: http, when: { capability: http }, steps: [{ agent: on-http }] }
  - { name: hook, when: { capability: hook }, steps: [{ human: cay, via: [webhook] }] }
fallback: { role: review }
`;
const CLEAR = { choice: 'clear' };
const FILE = randomBytes(5_000_000);

let site, hook, move, release, summary, before;
const ids = {};
const serve = (options, data = move.from) =>
  cli(['serve', '--policy', site.policyFile, '--data', data, '--port', '0'], options);
const redeem = (redemption_key) => site.act('agent:source', 'redeem', ids.paid, { action: PAYMENT, redemption_key });
const statusWith = async (token) =>
  (await site.call(undefined, 'GET', '/v1/whoami', undefined, { headers: { authorization: `Bearer ${token}` } }))
    .status;
const ask = async (name, fields = {}) =>
  (ids[name] = (await site.request('source', aRequest({ task_id: name, ...fields }))).request_id);

async function expectOk(call) {
  const answer = await call;
  expect(answer).toMatchObject({ status: 200 });
  return answer.body;
}

async function makeHistory() {
  const source = await site.agent('source');
  const { attachment_id } = await source.upload({ task_id: 'paid', name: 'statement.pdf', bytes: FILE });
  const context = { summary: 'Ada Byron asks for a refund', attachments: [attachment_id] };
  await ask('paid', { question: undefined, action: PAYMENT, context, subjects: ['customer://ada'] });
  const { action_hash } = await site.read(ids.paid);
  await expectOk(site.act('human:ann', 'answer', ids.paid, { choice: 'approve', action_hash }));
  await expectOk(redeem('first'));
  for (const name of ['erased', 'held']) await expectOk(site.act('human:ann', 'answer', await ask(name), CLEAR));
  await expectOk(site.post('admin', '/v1/erasures', { task_id: 'erased' }));
  await expectOk(site.post('admin', '/v1/holds', { task_id: 'held', reason: 'Case 9' }));
  await ask('claimed', { capability: 'http' });
  const { lease } = await site.claim('on-http', { lease_seconds: 600 });
  await ask('http', { capability: 'http' });
  await ask('kafka', { capability: 'kafka' });
  await ask('contacted', { capability: 'hook' });
  await expect.poll(async () => (await site.read(ids.contacted)).contacts).toMatchObject([{ status: 'delivered' }]);
  const [kept, revoked] = [site.token('agent:source'), site.token('agent:source')];
  await expectOk(site.post('admin', '/v1/tokens/revoke', { token: revoked }));
  const checkpoints = await saveCheckpoints(site);
  const { records } = await expectOk(site.get('auditor', '/v1/ledger/evidence?task_id=paid'));
  await ask('due', { expires_in_seconds: 1 });
  return { attachment_id, lease, kept, revoked, checkpoints, records, paid: await site.read(ids.paid) };
}

/** As a crash leaves it: a request that is in the log, with no decision. It repeats an earlier one, under a new id. */
async function logUndecidedCommand() {
  const log = new SqliteLog(join(site.data, 'log.db'));
  for (const partition of [0, 1]) {
    for (const { value } of await log.read('commands', partition, 0, Infinity)) {
      const command = JSON.parse(value.toString());
      if (command.type === 'handoff.request' && command.request_id === ids.held)
        await log.append('commands', partition, [{ value: canonical({ ...command, id: 'undecided' }) }]);
    }
  }
  await log.close();
}

beforeAll(async () => {
  [hook, release] = await Promise.all([startHook(), releasedBuild()]);
  site = await Site.start({ policy: policyWith(hook.url), env: { PASSDOWN_PARTITIONS: '2' } });
  move = new Move(site, inject('stackEnv'));
}, 600_000);
afterAll(async () => {
  hook?.stop();
  await site?.stop();
});

test('a running installation is refused', async () => {
  before = await makeHistory();
  expect(await move.run()).toMatchObject({ code: 1, stderr: expect.stringMatching(/Stop the running server/) });
  await site.kill();
  await logUndecidedCommand();
});

test('after a kill in the middle, neither side serves', async () => {
  expect(await move.runUntil('Copying events/0')).toMatchObject({ code: 'SIGKILL' });
  const onCluster = { env: { ...move.env, PASSDOWN_VAULT_KEY: move.newVaultKey } };
  expect(await Promise.all([serve(), serve(onCluster, join(site.folder, 'early'))])).toMatchObject([
    { code: 1, stderr: expect.stringMatching(/is being moved.*passdown migrate/) },
    { code: 1, stderr: expect.stringContaining(`\`passdown migrate --from ${move.from}\` again`) },
  ]);
});

test('a second run finishes, and names each key without printing it', async () => {
  const { code, stdout, stderr } = await move.run(['--json']);
  expect(code, stderr).toBe(0);
  summary = JSON.parse(stdout);
  expect(summary).toMatchObject({ changed: true, partitions: 2, vault: 'moved' });
  expect(summary.keys).toHaveLength(4);
  const again = await move.run();
  expect(again).toMatchObject({ code: 0, stdout: expect.stringContaining('had already moved') });
  for (const { setting, file } of summary.keys) {
    expect(again.stdout).toMatch(new RegExp(`${setting} .*${file}`));
    expect(stdout + stderr + again.stdout).not.toContain(readFileSync(file, 'utf8').trim());
  }
});

test('the folder refuses, also to the release', async () => {
  // The release would refuse this policy before it looked at the folder.
  const released = ['serve', '--only', 'gateway', '--data', move.from, '--port', '0'];
  expect([await serve(), await cli(released, { build: release })]).toMatchObject([
    { code: 1, stderr: expect.stringMatching(/was moved to the topics/) },
    { code: 1, stderr: expect.stringMatching(/log\.db was written by a newer release/) },
  ]);
});

test('on the cluster, the approval stays redeemed and the token revoked', async () => {
  await move.start(summary);
  expect(await site.read(ids.paid)).toEqual(before.paid);
  expect((await redeem('second')).body.code).toBe('already_redeemed');
  expect([await statusWith(before.kept), await statusWith(before.revoked)]).toEqual([200, 401]);
});

test('the vault has its attachment, its erasure, its hold and its subjects', async () => {
  const { bytes } = await (await site.agent('source', 'http')).download(before.attachment_id);
  expect(FILE.equals(bytes)).toBe(true);
  expect(await site.read(ids.erased)).toMatchObject({ status: 'completed', erased: true });
  expect((await site.post('admin', '/v1/erasures', { task_id: 'held' })).status).toBe(409);
  const sql = `SELECT task_id FROM ${site.prefix}scopes WHERE key IS NULL`;
  expect(await runSql(move.servers.PASSDOWN_VAULT_URL, sql)).toEqual([{ task_id: '"erased"' }]);
  await expectOk(site.post('admin', '/v1/erasures', { subject: 'customer://ada' }));
  expect(await site.read(ids.paid)).toMatchObject({ erased: true });
});

test('the open work is finished, and nothing old is sent again', async () => {
  (await site.agent('on-kafka')).work(({ title }) => ({ answer: { ...CLEAR, rationale: title } }));
  await expectOk(site.act('agent:on-http', 'answer', ids.claimed, { lease: before.lease, ...CLEAR }));
  await expectOk(
    site.act('agent:on-http', 'answer', ids.http, { lease: (await site.claim('on-http')).lease, ...CLEAR }),
  );
  await expectOk(site.act('human:cay', 'answer', ids.contacted, CLEAR));
  expect(await site.until(ids.kafka, 'completed')).toMatchObject({ rationale: 'Possible structuring' });
  await site.until(ids.due, 'expired');
  const about = async (agent) => new Set((await recordsOf(site, `agent.${agent}`)).map(({ request_id }) => request_id));
  // The deadline may have fired before the kill.
  const results = async () => [...(await about('source'))].filter((id) => id !== ids.due).sort();
  await expect.poll(results).toEqual([ids.claimed, ids.http, ids.kafka, ids.contacted].sort());
  await expect.poll(() => about('on-http')).toEqual(new Set([ids.http]));
  expect(hook.calls).toHaveLength(1);
});

test('the ledger extends the old checkpoints, and the topics replay with no difference', async () => {
  const [{ key, folder }, out] = [before.checkpoints, join(site.folder, 'export')];
  expect(await site.cli('auditor', ['ledger', 'export', '--out', out])).toMatchObject({ code: 0 });
  expect(await cli(['ledger', 'verify', out, '--key', key, '--since', folder])).toMatchObject({ code: 0 });
  const { records } = await expectOk(site.get('auditor', '/v1/ledger/evidence?task_id=paid'));
  before.records.forEach(({ receipt }, index) => verifyReceipt(records[index].line, receipt, key));
  expect(await expectNoDifference(site, [], 'topics')).toBeGreaterThan(summary.records.commands);
  expect(JSON.stringify(await recordsOf(site, 'events'))).toContain('"id":"undecided"');
});
