// The auditor's side of the vault, on either back end. The tests share one history, which the last ones erase from.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { replayExport, replayUnderPolicy, searchExport, verifyExport } from '../../audit/index.ts';
import { pointersOf } from '../../core/vault/pointers.ts';
import { Auditor, verifyEvidence, verifyReceipt } from '../../sdk/index.ts';
import { Visitor } from '../support/inbox.ts';
import { aRequest } from '../support/requests.ts';
import { Site } from '../support/site.ts';
import { emptyRedis, filesIn } from '../support/vault.ts';

const POLICY = `
vault: {}
agents: { a: {} }
humans: { ann: { roles: [review] } }
tools:
  pay:
    category: spend_money
    rules:
      - { if: 'args.iban.startsWith("KP")', deny: Not to this country }
      - { ask: true }
fallback: { role: review }`;

const textIn = (folder) =>
  filesIn(folder)
    .map((file) => readFileSync(file, 'utf8'))
    .join('\n');
const rewrite = (file, change) => writeFileSync(file, change(readFileSync(file, 'utf8')));

export function vaultAuditSuite(cluster = undefined) {
  let site, key, auditor, ada, max, visitor;
  const at = (...names) => join(site.folder, ...names);
  const run = async (args, env = {}) => {
    const result = await site.cli('auditor', args, { env });
    expect(result).toMatchObject({ code: 0 });
    return args.includes('--json') ? JSON.parse(result.stdout) : result.stdout;
  };
  const copyOfExport = (name) => (cpSync(at('export'), at(name), { recursive: true }), at(name));
  const readsOf = async ({ task_id }) =>
    verifyEvidence((await site.get('auditor', `/v1/ledger/evidence?task_id=${task_id}`)).body, key)
      .records.filter(({ event }) => event.type === 'contents.read')
      .map(({ event }) => `${event.actor.kind} ${event.data.purpose}`);

  async function approved(name, iban) {
    const action = { name: 'pay', category: 'spend_money', args: { iban, amount: 5 } };
    const request = aRequest({ title: `Pay ${name}`, question: undefined, action, subjects: [`customer://${name}`] });
    const { task_id } = request;
    const upload = await site.call(
      'agent:a',
      'POST',
      `/v1/attachments?task_id=${task_id}&name=${name}.txt`,
      `Statement of ${name}`,
    );
    const context = {
      ...request.context,
      facts: { born: `${name} was born` },
      attachments: [upload.body.attachment_id],
    };
    const { request_id } = await site.request('a', { ...request, context });
    const { action_hash } = await site.read(request_id, 'human:ann');
    const answer = { choice: 'approve', action_hash, rationale: `${name} called us` };
    expect(await site.act('human:ann', 'answer', request_id, answer)).toMatchObject({ status: 200 });
    return { task_id, request_id };
  }

  beforeAll(async () => {
    site = await Site.start({ policy: POLICY, cluster, names: cluster && ['gateway', 'router', 'ledger'] });
    [ada, max] = [
      await approved('Ada Byron', 'DE89370400440532013000'),
      await approved('Max Planck', 'FR1420041010050500013M02606'),
    ];
    key = (await site.get('auditor', '/v1/ledger/key')).body.key;
    auditor = new Auditor({ key, url: site.url, token: site.token('auditor') });
    visitor = await Visitor.with(site.url, { token: site.token('admin') });
    await run(['ledger', 'export', '--out', at('export')]);
  });
  afterAll(async () => {
    auditor?.close();
    await site?.stop();
  });

  test('an export carries the contents, which verify, replay and are searched offline', async () => {
    const { contents } = await verifyExport(at('export'), key);
    expect(contents).toEqual({ verified: expect.any(Number), erased: 0, missing: 0 });
    expect(textIn(at('export'))).toContain('Statement of Ada Byron');
    expect(await replayExport(at('export'))).toMatchObject({ ok: true, erased: 0 });
    const rows = await searchExport(at('export'), { where: 'args.iban.startsWith("DE")' });
    expect(rows).toMatchObject([{ title: 'Pay Ada Byron', args: { iban: 'DE89370400440532013000' } }]);
    const tried = await replayUnderPolicy(at('export'), POLICY.replace('"KP"', '"FR"'));
    expect(tried).toMatchObject({ ok: true, erased: 0, changes: [{ task_id: max.task_id, kind: 'refusal' }] });
    const withoutVault = await replayUnderPolicy(at('export'), POLICY.replace('vault: {}', ''));
    expect(withoutVault.changes[0].would).toMatch(/no_vault/);
  });

  test('a changed value or file fails, as does a file that was added, and a missing one is counted', async () => {
    const holding = (folder, text) => filesIn(folder).find((file) => readFileSync(file, 'utf8').includes(text));
    rewrite(holding(copyOfExport('value'), 'Ada Byron called'), (text) => text.replace('Byron called', 'Byron phoned'));
    await expect(verifyExport(at('value'), key)).rejects.toThrow(/line \d+ of contents.jsonl.*it was changed/);
    await expect(searchExport(at('value'))).rejects.toThrow(/it was changed/);
    const file = holding(copyOfExport('file'), 'Statement of Ada');
    rewrite(file, (text) => `${text}.`);
    await expect(verifyExport(at('file'), key)).rejects.toThrow(/does not match its id/);
    rmSync(file);
    expect((await verifyExport(at('file'), key)).contents.missing).toBe(1);
    writeFileSync(join(file, '..', 'other.pdf'), 'Other');
    await expect(verifyExport(at('file'), key)).rejects.toThrow(
      /other.pdf is a file that the contents do not describe/,
    );
  });

  test('an export without contents verifies, and replays what it can', async () => {
    const { verified } = (await verifyExport(at('export'), key)).contents;
    await run(['ledger', 'export', '--no-contents', '--out', copyOfExport('bare')]);
    expect(textIn(at('bare'))).not.toMatch(/Byron|Planck/);
    expect((await verifyExport(at('bare'), key)).contents).toEqual({ verified: 0, erased: 0, missing: verified });
    const replayed = await replayExport(at('bare'));
    expect([replayed.ok, replayed.erased > 0]).toEqual([true, true]);
    const tried = await replayUnderPolicy(at('bare'), POLICY.replace('"KP"', '"FR"'));
    expect([tried.changes, tried.erased > 0]).toEqual([[], true]);
    expect((await searchExport(at('bare')))[0].title).toBe('[left out]');
  });

  test('an access request gets one subject’s tasks, readable and with their files', async () => {
    const { tasks } = await run([
      'ledger',
      'export',
      '--subject',
      'customer://Ada Byron',
      '--out',
      at('ada'),
      '--json',
    ]);
    expect(tasks).toMatchObject([{ task_id: ada.task_id }]);
    expect(textIn(at('ada'))).toContain('Statement of Ada Byron');
    expect(textIn(at('ada'))).not.toContain('Planck');
    const report = readFileSync(tasks[0].report, 'utf8');
    for (const text of ['Ada Byron was born', 'Ada Byron called us', 'Ada Byron.txt']) expect(report).toContain(text);
    expect([pointersOf(report), site.logs().includes('Byron')]).toEqual([[], false]);
    const { contents } = await run(['ledger', 'verify', tasks[0].bundle, '--key', key, '--json']);
    expect(contents).toMatchObject({ erased: 0, missing: 0 });
    const whole = await site.cli('auditor', ['ledger', 'verify', at('ada'), '--key', key]);
    expect(whole).toMatchObject({ code: 2, stderr: expect.stringContaining(tasks[0].bundle) });
    const changed = JSON.parse(readFileSync(tasks[0].bundle, 'utf8').replace('Byron called', 'Byron phoned'));
    expect(() => verifyEvidence(changed, key)).toThrow(/contents\[\d+\] does not match its pointer/);
  });

  test('each kind of read is recorded once, however often a page asks, and a party’s is not', async () => {
    const { stdout } = await site.cli('agent:a', ['status', max.request_id]);
    expect(stdout).toMatch(/attachment att_\w{89}\n[^]*subject +"customer:\/\/Max Planck"/);
    expect(await readsOf(max)).toEqual([]);
    for (let round = 0; round < 2; round++) {
      const [story] = await Promise.all([1, 2].map(() => visitor.get(`story?task_id=${max.task_id}`)));
      expect([story.body.account.handoffs[0].title, pointersOf(story.body)]).toEqual(['Pay Max Planck', []]);
      await visitor.review(max.request_id);
      await site.read(max.request_id, 'auditor');
      await site.read(max.request_id, 'agent:a');
      expect(JSON.stringify(verifyEvidence(await auditor.evidence(max.task_id), key))).toContain('Max Planck was born');
    }
    expect(await readsOf(max)).toEqual(['admin story', 'admin handoff', 'auditor handoff', 'auditor evidence']);
    expect(textIn(at('bare')).match(/"data":\{"purpose":"export"\}/g)).toHaveLength(1);
  });

  test('a read in one task’s name opens nothing of another', async () => {
    const { contents, ...bare } = await auditor.evidence(max.task_id);
    const pointers = contents.map(({ pointer }) => pointer);
    const { body } = await site.post('auditor', '/v1/contents', { pointers, purpose: 'story', task_id: ada.task_id });
    expect(body.contents).toEqual(pointers.map((pointer) => ({ pointer, gone: 'left out' })));
    expect(await site.post('auditor', '/v1/contents', { pointers: ['x'], purpose: 'story' })).toMatchObject({
      status: 400,
    });
    expect(JSON.stringify(await auditor.open(bare.records.map(({ line }) => JSON.parse(line))))).toContain(
      'Pay Max Planck',
    );
  });

  if (cluster)
    test('a ledger with no gateway beside it serves every auditor’s command, and records the reads', async () => {
      const url = site.urlOf('ledger');
      const atLedger = (...args) => run(args, { PASSDOWN_URL: url, PASSDOWN_KAFKA_BROKERS: '' });
      const before = (await readsOf(max)).length;
      await atLedger('ledger', 'export', '--out', at('own-export'));
      await atLedger('ledger', 'export', '--subject', 'customer://Max Planck', '--out', at('own-subject'));
      await atLedger('ledger', 'evidence', max.task_id, '--out', at('own-evidence'));
      await atLedger('journal', '--out', at('own-journal'));
      for (const name of ['export', 'subject', 'evidence'])
        expect(textIn(at(`own-${name}`))).toContain('Statement of Max Planck');
      expect(textIn(at('own-journal'))).toContain('Max Planck called us');
      expect(await atLedger('ledger', 'show', max.task_id)).toContain('Pay Max Planck');
      expect(await atLedger('ledger', 'search', '--task', max.task_id)).toContain('Pay Max Planck');
      expect(await atLedger('replay', '--json')).toMatchObject({ source: 'server', ok: true, erased: 0 });
      await site.post('agent:a', '/v1/outcomes', { request_id: max.request_id, correct: true });
      expect(await atLedger('calibrate')).toContain('1 outcome(s) have no signals');
      expect((await readsOf(max)).slice(before)).toEqual(
        ['subject', 'evidence', 'story', 'search'].map((purpose) => `auditor ${purpose}`),
      );
      const { attachments } = (await site.read(max.request_id, 'agent:a')).hops[0].context;
      for (const [method, path] of [
        ['GET', `/v1/attachments/${attachments[0]}?purpose=export`],
        ['POST', '/v1/contents'],
        ['POST', '/v1/subjects/tasks'],
      ])
        expect(await site.call('agent:a', method, path, undefined, { url })).toMatchObject({ status: 403 });
    });

  test('after an erasure, earlier proofs hold, replay finds no difference, and a new export drops the words', async () => {
    const [before, bundle] = [await auditor.checkpoints(), await auditor.evidence(ada.task_id)];
    expect(await site.post('admin', '/v1/erasures', { subject: 'customer://Ada Byron' })).toMatchObject({
      status: 200,
    });
    for (const [shard, { note }] of (await auditor.checkpoints()).entries())
      await auditor.proveConsistency(before[shard].note, note);
    for (const { line, receipt } of bundle.records) {
      verifyReceipt(line, receipt, key);
      expect(await auditor.proveInclusion(line, bundle.checkpoint)).toBe(receipt);
    }
    await run(['ledger', 'export', '--out', copyOfExport('after')]);
    expect(textIn(at('after'))).not.toContain('Byron');
    const { contents } = await verifyExport(at('after'), key, { since: at('export') });
    expect(contents).toEqual({ verified: contents.erased, erased: contents.verified, missing: 0 });
    const offline = await replayExport(at('after'));
    expect([offline.ok, offline.erased > 0]).toEqual([true, true]);
    const served = await run(['replay', '--json'], { PASSDOWN_KAFKA_BROKERS: '' });
    expect(served).toMatchObject({ source: 'server', ok: true, erased: offline.erased });

    const shown = await run(['ledger', 'show', ada.task_id]);
    expect(shown).toMatch(/\[erased\][^]*read the contents of this task for an access request[^]*erased/);
    await run(['journal', '--out', at('journal')]);
    expect(textIn(at('journal'))).toContain('Max Planck called us');
    expect(shown + textIn(at('journal'))).not.toMatch(/Byron|sealed:|undefined/);
  });

  test('a lost store and a lost ledger are then rebuilt, and the log itself replays', async () => {
    const before = await auditor.checkpoints();
    await site.kill();
    const { erased } = await replayExport(at('after'));
    const replayed = await run(['replay', '--json', ...(cluster ? [] : ['--data', site.data])]);
    expect(replayed).toMatchObject({ source: cluster ? 'topics' : 'folder', ok: true, erased });
    expect(existsSync(join(site.data, 'ledger'))).toBe(true);
    for (const name of readdirSync(site.data).filter((own) => own === 'ledger' || own.startsWith('store.db')))
      rmSync(join(site.data, name), { recursive: true });
    if (cluster) await emptyRedis(site);
    await site.start(...site.names);
    await expect
      .poll(async () => (await site.get('agent:a', `/v1/handoffs/${max.request_id}`)).body.title)
      .toBe('Pay Max Planck');
    await expect
      .poll(async () => (await site.get('agent:a', `/v1/handoffs/${ada.request_id}`)).body)
      .toMatchObject({ erased: true, choice: 'approve', title: '[erased]' });
    for (const [shard, { note }] of (await auditor.checkpoints()).entries())
      await auditor.proveConsistency(before[shard].note, note);
  });
}
