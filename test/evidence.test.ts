// `calibrate` and `journal`, on a real ledger.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { aRequest, PAYMENT } from './support/requests.ts';
import { Site } from './support/site.ts';

const POLICY = `# Ours\r
agents: { a: {}, b: {} }\r
humans: { ann: { roles: [r] } }\r
fallback: { role: r }\r
`;
let site;
beforeAll(async () => {
  site = await Site.start({ policy: POLICY, env: { PASSDOWN_PARTITIONS: '2' } });
});
afterAll(() => site?.stop());

test('reported outcomes become a calibration that the router then uses', async () => {
  const write = ['calibrate', '--risk', '10%', '--write', site.policyFile, '--html', 'report.html', '--json'];
  const early = await site.cli('auditor', write);
  expect([early.code, JSON.parse(early.stdout).verdict]).toEqual([1, 'too_little_data']);
  expect(readFileSync(site.policyFile, 'utf8')).toBe(POLICY);

  const agent = await site.agent('a');
  const check = (model_judgment) => agent.check({ task_id: `t${model_judgment}`, signals: { model_judgment } });
  const report = async (_, index) => {
    const { check_id } = await check(index / 300);
    // The agent flatters itself, before and after a person has said otherwise.
    await agent.outcome({ check_id, correct: true });
    if (index >= 100 || index % 5 === 0) return;
    await site.post('human:ann', '/v1/outcomes', { check_id, correct: false });
    await agent.outcome({ check_id, correct: true });
  };
  await Promise.all(Array.from({ length: 300 }, report));
  expect((await check(0.9)).proceed).toBe(false);

  const { floor, rows, calibration } = JSON.parse((await site.cli('auditor', write)).stdout);
  expect([rows.total, calibration.weights.model_judgment]).toEqual([300, 1]);
  expect(readFileSync(site.policyFile, 'utf8')).toMatch(/^# Ours\r\n[^]*calibration:\r\n/);
  expect(readFileSync(join(site.folder, 'report.html'), 'utf8').match(/<svg/g)).toHaveLength(2);
  expect(await site.cli('admin', ['policy', 'apply', site.policyFile])).toMatchObject({ code: 0 });
  expect(await check(0.9)).toMatchObject({ proceed: true, confidence: { calibrated: true, threshold: floor } });
  expect((await check(0.1)).proceed).toBe(false);
});

test('the journal has each escalation with its reason and outcome, as text, and spares other files', async () => {
  const title = '<img src=x> [click](https://example.com)\n# Forged';
  await site.request('a', aRequest({ title }));
  const payment = aRequest({ handoff_reason: 'irreversible_action', question: undefined, action: PAYMENT });
  const { request_id, action_hash, created_at } = await site.request('b', payment);
  await site.act('human:ann', 'answer', request_id, { choice: 'reject', action_hash, rationale: 'Too much' });

  const journal = ['journal', '--out', 'journal', '--timezone', 'Pacific/Kiritimati'];
  expect(await site.cli('auditor', journal)).toMatchObject({ code: 0 });
  const files = readdirSync(join(site.folder, 'journal')).map((name) => join(site.folder, 'journal', name));
  const day = new Date(Date.parse(created_at) + 14 * 3_600_000).toISOString().slice(0, 10);
  expect(files.at(-1)).toContain(`${day}.md`);
  const text = files.map((file) => readFileSync(file, 'utf8')).join('');
  expect(text).toMatch(/missing_context[^]*still open[^]*irreversible_action[^]*completed: reject, by ann[^]*Too much/);
  expect(text).toContain('\\<img src=x\\> \\[click\\](https\\://example.com) \\# Forged');

  writeFileSync(files.at(-1), 'My own notes');
  expect(await site.cli('auditor', journal)).toMatchObject({ code: 2 });
  expect(readFileSync(files.at(-1), 'utf8')).toBe('My own notes');
});
