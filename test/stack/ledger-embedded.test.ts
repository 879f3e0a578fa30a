// What an auditor does, against a real server.
import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { partitionOfTask } from '../../core/handoffs/ids.ts';
import { Auditor, ProofError, verifyEvidence, verifyReceipt } from '../../sdk/index.ts';
import { startProgram } from '../support/examples.ts';
import { rewriteFirstBlock } from '../support/ledger-blocks.ts';
import { signer } from '../support/ledgers.ts';
import { aRequest, PAYMENT } from '../support/requests.ts';
import { cli, MAIN, Site } from '../support/site.ts';

const POLICY = 'agents: { a: {} }\nhumans: { ann: { roles: [review] }, bob: {} }\nfallback: { role: review }\n';
const TASK = 'case/1 &ü';
const HOSTILE = '=1+1 <script>alert(1)</script> \u202e';

let site, key, auditor;
const at = (...parts) => join(site.folder, ...parts);
const json = async (...args) => {
  const { code, stdout } = await site.cli('auditor', [...args, '--json']);
  return { code, ...JSON.parse(stdout) };
};
const currentKey = async () => (await site.get('auditor', '/v1/ledger/key')).body.key;
const auditorWith = (own) => new Auditor({ url: site.url, token: site.token('auditor'), key: own });
const whileStopped = async (work) => {
  await site.processes.all.close();
  await work();
  await site.start('all');
};

beforeAll(async () => {
  site = await Site.start({ policy: POLICY, env: { PASSDOWN_PARTITIONS: '2' } });
  key = await currentKey();
  auditor = auditorWith(key);
  const action = { task_id: TASK, title: HOSTILE, question: undefined, action: PAYMENT };
  const { request_id, action_hash } = await site.request('a', aRequest(action));
  for (let index = 0; index < 6; index++) await site.request('a', aRequest({ task_id: `unrelated-${index}` }));
  for (const hops of [7, 8]) {
    expect(await site.call('admin', 'PUT', '/v1/policy', `${POLICY}max_hops: ${hops}`)).toMatchObject({ status: 200 });
  }
  await site.act('human:ann', 'answer', request_id, { choice: 'approve', action_hash, args: { amount: 50 } });
});
afterAll(() => (auditor?.close(), site?.stop()));

describe('proofs', () => {
  test('every record has a receipt that verifies offline, and a changed record has none', async () => {
    for (const { shard, note } of await auditor.checkpoints()) {
      const lines = (await site.get('auditor', `/v1/ledger/shards/${shard}/records`)).body.trimEnd().split('\n');
      for (const [seq, line] of lines.entries()) {
        const receipt = await auditor.proveInclusion(line, note);
        expect(verifyReceipt(line, receipt, key)).toMatchObject({ seq, checkpoint: { shard } });
        expect(() => verifyReceipt(line, receipt, signer().verifierKey)).toThrow(ProofError);
      }
      await expect(auditor.proveInclusion(lines[0].replace('"at":"2', '"at":"1'), note)).rejects.toThrow(ProofError);
    }
  });

  test('a newer checkpoint extends an older one, and not the reverse, nor another shard’s', async () => {
    const shard = partitionOfTask('later', 2);
    const older = await auditor.checkpoints();
    await site.request('a', aRequest({ task_id: 'later' }));
    const { note } = (await auditor.checkpoints())[shard];
    await auditor.proveConsistency(older[shard].note, note);
    await expect(auditor.proveConsistency(note, older[shard].note)).rejects.toThrow('has shrunk');
    await expect(auditor.proveConsistency(older[1 - shard].note, note)).rejects.toThrow('another shard');
  });

  test.each([
    ['auditor', 'shards/0/inclusion?seq=3&size=3', 400, /seq must be below size/],
    ['auditor', 'shards/0/inclusion?seq=0&size=999999999999999', 400, /size is above/],
    ['auditor', 'shards/0/inclusion?seq=-1&size=3', 400, /seq must be a whole number/],
    ['auditor', 'shards/0/consistency?from=3&to=2', 400, /from must not be above to/],
    ['auditor', 'shards/2/consistency?from=1&to=2', 404, /no such shard/],
    ['auditor', 'evidence?task_id=none', 404, /no record/],
    ['agent:a', 'evidence?task_id=later', 403, /./],
    ['human:ann', 'shards/0/inclusion?seq=0&size=1', 403, /./],
  ])('%s is refused %s', async (who, path, status, message) => {
    expect((await site.get(who, `/v1/ledger/${path}`)).body).toMatchObject({
      status,
      message: expect.stringMatching(message),
    });
  });
});

describe('evidence', () => {
  test('a bundle holds one task and the policies that it met, and any change to it shows', async () => {
    const bundle = await auditor.evidence(TASK);
    const events = verifyEvidence(bundle, key).records.map(({ event }) => event);
    expect(JSON.stringify(bundle)).not.toContain('unrelated');
    expect(events.filter(({ task_id }) => task_id !== TASK).map(({ data }) => data.version)).toEqual([1, 3]);
    const { records } = bundle;
    const other = await auditor.evidence('unrelated-0');
    const changes = [
      ...records.flatMap((record, index) => [
        { records: records.toSpliced(index, 1) },
        { records: records.with(index, { ...record, line: record.line.replace('"at":"2', '"at":"1') }) },
      ]),
      { records: records.toReversed() },
      { records: [...records, other.records[1]] },
      { records: [null] },
      { task_id: 'unrelated-0' },
      { statement: other.statement },
      { checkpoint: bundle.statement },
      { format: 'passdown/evidence/v2' },
    ];
    for (const change of changes) expect(() => verifyEvidence({ ...bundle, ...change }, key)).toThrow(ProofError);
  });

  test('the report says who decided what, keeps users’ text as text, and can be made again offline', async () => {
    const { bundle, report } = await json('ledger', 'evidence', TASK, '--out', at('evidence'));
    const page = readFileSync(report, 'utf8');
    for (const part of ['completed: approve, by ann', 'Nine deposits', 'amount&#34;: 500', 'policy version 3']) {
      expect(page).toContain(part);
    }
    expect(page).not.toMatch(/<script|\u202e/);
    writeFileSync(at('key.txt'), `\uFEFF${key}\r\n`);
    expect(await json('ledger', 'verify', bundle, '--key', at('key.txt'), '--report', at('again.html'))).toMatchObject({
      code: 0,
      task_id: TASK,
    });
    expect(readFileSync(at('again.html'), 'utf8')).toBe(page);
  });
});

describe('history', () => {
  test('search gives the same rows from the server and from an export, and CSV that is no formula', async () => {
    await json('ledger', 'export', '--out', at('export'));
    const filters = ['ledger', 'search', '--task', TASK, '--person', 'ann', '--since', '1h'];
    const [live, csv, wrong] = await Promise.all([
      json(...filters),
      cli([...filters, '--from', at('export'), '--format', 'csv']),
      cli(['ledger', 'search', '--since', '2030-02-30']),
    ]);
    expect(live.handoffs).toMatchObject([{ status: 'completed', choice: 'approve', title: HOSTILE }]);
    expect(csv.stdout).toMatch(
      new RegExp(`^\uFEFF"created_at".*\r\n.*"${live.handoffs[0].request_id}".*,"'=1\\+1 .*\r\n$`),
    );
    expect(wrong).toMatchObject({ code: 2, stderr: expect.stringContaining('--since must be like') });
  });

  test('replay agrees on the server, an export and a killed server’s folder, which it leaves as it was', async () => {
    const [live, exported] = await Promise.all([json('replay'), json('replay', '--from', at('export'))]);
    expect(live).toMatchObject({ code: 0, source: 'server', differences: [], shards: 2 });
    expect(exported).toEqual({ ...live, source: 'export' });
    await site.kill();
    const files = () => readdirSync(site.data).map((name) => `${name} ${statSync(join(site.data, name)).mtimeMs}`);
    const before = files();
    expect(await json('replay', '--data', site.data)).toEqual({ ...live, source: 'folder' });
    expect(files()).toEqual(before);
    await site.start('all');
  });

  test('replay exits with 1 on a difference, and with 0 on a policy that would change things', async () => {
    writeFileSync(at('new.yaml'), POLICY.replace('role: review', 'human: bob'));
    expect(await json('replay', '--from', at('export'), '--policy', at('new.yaml'))).toMatchObject({
      code: 0,
      by_target: { bob: { gained: 8 }, review: { lost: 8 } },
    });
    const path = at('export', `shard-000${partitionOfTask(TASK, 2)}`, 'records.jsonl');
    writeFileSync(path, readFileSync(path, 'utf8').replace('"human":"ann"', '"human":"bob"'));
    expect(await json('replay', '--from', at('export'))).toMatchObject({
      code: 1,
      differences: [{ task_id: TASK, recorded: 'bob' }],
    });
    expect(await json('ledger', 'verify', at('export'), '--key', key)).toMatchObject({
      code: 1,
      seq: expect.any(Number),
    });
  });
});

describe('over time', () => {
  test('after a rotation old checkpoints verify, and the old key serves until it is retired', async () => {
    await json('ledger', 'checkpoint', '--out', at('before-rotation'));
    await whileStopped(async () =>
      expect(await json('ledger', 'rotate', '--data', site.data)).toMatchObject({ signing: 2 }),
    );
    await site.request('a', aRequest());
    expect(await auditor.checkpoints()).toHaveLength(2);

    await whileStopped(() => json('ledger', 'rotate', '--retire', '--data', site.data));
    await expect(auditor.checkpoints()).rejects.toThrow('not signed by the given key');
    const printed = (await site.cli('auditor', ['ledger', 'key'])).stdout;
    expect(printed).toMatch(/^[^\s,]+,[^\s,]+\n$/);
    expect(printed.trim().split(',')[1]).toBe(key);
    key = printed.trim();
    await json('ledger', 'export', '--out', at('rotated'));
    expect(await json('ledger', 'verify', at('rotated'), '--key', key, '--since', at('before-rotation'))).toMatchObject(
      { code: 0, newest_key: true },
    );
    const newAlone = ['--key', key.split(',')[0], '--since', at('before-rotation')];
    expect(await json('ledger', 'verify', at('rotated'), ...newAlone)).toMatchObject({ code: 0 });
    expect(await json('ledger', 'verify', at('evidence', 'evidence.json'), '--key', key)).toMatchObject({
      code: 0,
      newest_key: false,
    });
  }, 180_000);

  test('records that were changed on the server do not replace a good export', async () => {
    await json('ledger', 'export', '--out', at('good'));
    await whileStopped(() => rewriteFirstBlock(site.data, 'policy.changed', 'policy.chAnged'));
    const again = await site.cli('auditor', ['ledger', 'export', '--out', at('good')]);
    await whileStopped(() => rewriteFirstBlock(site.data, 'policy.chAnged', 'policy.changed'));
    expect(again).toMatchObject({ code: 1, stderr: expect.stringContaining('the older export stays') });
    expect(await json('ledger', 'verify', at('good'), '--key', key)).toMatchObject({ code: 0 });
  });

  test('a witness outlasts an outage, and alarms when an old backup is restored and when it then goes on', async () => {
    const watch = ['ledger', 'watch', '--key', key, '--state', at('witness')];
    const more = () => site.request('a', aRequest({ task_id: 'later', idempotency_key: crypto.randomUUID() }));
    await whileStopped(() => cpSync(site.data, at('backup'), { recursive: true }));
    const env = { PASSDOWN_URL: site.url, PASSDOWN_TOKEN: site.token('auditor') };
    const witness = startProgram(process.execPath, [MAIN, ...watch, '--every', '100ms'], { cwd: site.folder, env });
    await expect.poll(() => witness.printed.stdout).toContain('seen for the first time');
    await more();
    await expect.poll(() => witness.printed.stdout).toContain('which extend');

    await whileStopped(() => {
      rmSync(site.data, { recursive: true });
      cpSync(at('backup'), site.data, { recursive: true });
    });
    expect(await witness.ended).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/ALARM: shard-\d+ has shrunk/),
    });
    await more();
    await more();
    expect(await json(...watch, '--once')).toMatchObject({ code: 1, error: expect.stringContaining('has forked') });
    expect(readdirSync(at('witness', `shard-000${partitionOfTask('later', 2)}`))).toHaveLength(3);

    await json('ledger', 'export', '--out', at('forked'));
    expect(await json('ledger', 'verify', at('forked'), '--key', key, '--since', at('witness'))).toMatchObject({
      code: 1,
      error: expect.stringContaining('was rewritten'),
    });
    expect(await json('ledger', 'export', '--out', at('witness'))).toMatchObject({ code: 1 });
  }, 180_000);
});
