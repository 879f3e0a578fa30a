import { describe, expect, test } from 'vitest';
import { CheckResult } from '../../schemas/checks.ts';
import { Partition } from '../support/partition.ts';
import { PAYMENT } from '../support/requests.ts';

const POLICY = `
agents: { a: {}, b: {}, careful: { confidence_floor: 0.95 }, bold: { confidence_floor: 0.5 } }
humans: { ann: { roles: [r] } }
actions: { reversible: [tag], irreversible: [internal_note] }
fallback: { role: r }
`;
const all = (value) => ({ rule_engine: value, model_judgment: value, data_completeness: value });
const check = (p, body, agent = 'a') =>
  CheckResult.parse(p.send(`agent:${agent}`, 'check.request', undefined, { task_id: 't', ...body }).data);
const reasons = (...args) => check(...args).reasons.map(({ handoff_reason }) => handoff_reason);
const tokens = (used) => ({ usage: { tokens: used, expected_tokens: 1000 } });

test('a check with nothing to judge proceeds, and is an event of its task', () => {
  const decision = new Partition(POLICY).send('agent:a', 'check.request', undefined, { task_id: 't' });
  expect(decision.data).toMatchObject({ proceed: true, reasons: [], confidence: null });
  expect(decision.events.at(-1)).toMatchObject({ type: 'check.made', task_id: 't', actor: { id: 'a' } });
});

test('every trigger that fires is reported', () => {
  const instructions = ['yes', 'no'].map((stance) => ({ source: stance, text: stance, subject: 's', stance }));
  expect(reasons(new Partition(POLICY), { action: PAYMENT, signals: all(0.1), ...tokens(9000), instructions })).toEqual(
    ['irreversible_action', 'confidence_threshold', 'cost_spike', 'instruction_conflict'],
  );
});

test.each([
  ['draft', undefined, true],
  ['draft', 299, true],
  ['draft', 300, false],
  ['spend_money', 0, false],
  ['never_heard_of', undefined, false],
  ['tag', undefined, true],
  ['internal_note', undefined, false],
])('an action of category %s that takes %s s to undo proceeds: %s', (category, undo_seconds, proceed) => {
  const result = check(new Partition(POLICY), { action: { name: 'do_it', category, args: {}, undo_seconds } });
  expect(result.proceed).toBe(proceed);
  if (!proceed) expect(result.reasons[0].question.text).toMatch(/^Run do_it\?/);
});

describe('the confidence floor', () => {
  test.each([
    ['a', all(0.85), true],
    ['a', all(0.849999), false],
    ['a', { rule_engine: 1, model_judgment: 1 }, false],
    ['a', {}, false],
    ['careful', all(0.9), false],
    ['bold', all(0.6), true],
  ])('%s with %j proceeds: %s', (agent, signals, proceed) => {
    expect(check(new Partition(POLICY), { signals }, agent).proceed).toBe(proceed);
  });

  test('a calibration gives the weights, the score and a floor that an agent can only raise', () => {
    const p = new Partition(`${POLICY}confidence:
  calibration:
    { version: 1, input: sum, slope: 4, intercept: -2, floor: 0.8,
      weights: { rule_engine: 0.5, model_judgment: 0.5, data_completeness: 0 } }`);
    const signals = { rule_engine: 0.25, model_judgment: 0.75 };
    expect(check(p, { signals }, 'bold').confidence).toMatchObject({
      score: 0.5,
      threshold: 0.8,
      calibrated: true,
      breakdown: { model_judgment: { value: 0.75, weight: 0.5, contribution: 0.375 } },
    });
    expect(check(p, { signals }, 'careful').confidence.threshold).toBe(0.95);
  });

  test('an agent’s own calibration takes the place of the policy’s, for it alone', () => {
    const own = '{ version: 2, input: sum, slope: 4, intercept: -2, points: [[0.5, 0.9]], floor: 0.9 }';
    const p = new Partition(`agents: { a: { calibration: ${own} }, b: {} }
confidence: { calibration: { version: 1, input: sum, slope: 4, intercept: -2, floor: 0.8 } }`);
    expect(check(p, { signals: all(0.5) })).toMatchObject({ proceed: true, confidence: { score: 0.9 } });
    expect(check(p, { signals: all(0.5) }, 'b')).toMatchObject({ proceed: false, confidence: { score: 0.5 } });
  });

  test.each([
    [1, { rule_engine: 0, model_judgment: 1 }, true],
    [2, { rule_engine: 0, model_judgment: 1 }, false],
    [2, { model_judgment: 1 }, true],
  ])('under version %i, where rules have no weight, %j proceeds: %s', (rulesVersion, signals, proceed) => {
    const weights = 'confidence: { weights: { rule_engine: 0, model_judgment: 1, data_completeness: 0 } }';
    expect(check(new Partition(POLICY + weights, { rulesVersion }), { signals }).proceed).toBe(proceed);
  });
});

describe('a cost spike', () => {
  const settle = (p, choice, fields) => {
    const choices = ['approve', 'reject', 'continue'].map((id) => ({ id, label: id }));
    const question = { text: 'Go on?', choices };
    const { id } = p.request({ task_id: 't', handoff_reason: 'cost_spike', question, ...fields });
    return p.send('human:ann', 'handoff.answer', id, { choice });
  };

  test('is above three times the baseline, and reports used against expected', () => {
    const p = new Partition(POLICY);
    expect(reasons(p, tokens(3000))).toEqual([]);
    expect(check(p, tokens(3001)).reasons[0].detail).toContain('3001 tokens against 1000 expected');
    expect(check(p, { usage: { calls: 7, expected_calls: 2 } }).reasons[0].detail).toContain('7 calls against 2');
    expect(() => check(p, { usage: { calls: 7 } })).toThrow('usage.expected_calls is required');
  });

  test.each([
    ['approve', true],
    ['continue', false],
  ])('"%s" sets a new baseline for that agent in that task (check named: %s)', (choice, named) => {
    const p = new Partition(POLICY);
    const { check_id } = check(p, tokens(4000));
    expect(settle(p, choice, named ? { check_id } : {}).types).toContain('baseline.raised');
    expect(reasons(p, tokens(12_000))).toEqual([]);
    expect(check(p, tokens(12_001)).reasons[0].detail).toContain('1000 expected and 4000 approved');
    expect(reasons(p, tokens(4000), 'b')).toEqual(['cost_spike']);
    expect(reasons(p, { ...tokens(4000), task_id: 'other' })).toEqual(['cost_spike']);
  });

  test('only what was asked about is approved', () => {
    const p = new Partition(POLICY);
    const { check_id } = check(p, tokens(4000));
    check(p, tokens(90_000));
    settle(p, 'approve', { check_id });
    expect(reasons(p, tokens(90_000))).toEqual(['cost_spike']);
  });

  test.each([
    ['a rejection', 'reject', {}],
    ['an approval of something else', 'approve', { handoff_reason: 'missing_context' }],
    ['an approval in another task', 'approve', { task_id: 'other' }],
  ])('%s sets none', (_, choice, fields) => {
    const p = new Partition(POLICY);
    const { check_id } = check(p, tokens(4000));
    expect(settle(p, choice, { check_id, ...fields }).types).not.toContain('baseline.raised');
    expect(reasons(p, tokens(4000))).toEqual(['cost_spike']);
  });
});

describe('instructions', () => {
  const says = (source, subject, stance, text = `${source} says ${stance}`) => ({ source, text, subject, stance });

  test('conflict only when stances on one subject differ, whatever the spelling', () => {
    const p = new Partition(POLICY);
    const agreeing = [says('x', 'refund', 'allow'), says('y', 'Refund', 'ALLOW '), says('z', 'tone', 'formal')];
    expect(reasons(p, { instructions: agreeing })).toEqual([]);
    const [conflict] = check(p, { instructions: [...agreeing, says('w', ' REFUND', 'forbid')] }).reasons;
    expect(conflict.question.choices).toMatchObject([
      { id: 'allow', label: 'x: x says allow' },
      { id: 'forbid', label: 'w: w says forbid' },
    ]);
  });

  test('that speak of secrets still make a question that can be asked', () => {
    const p = new Partition(POLICY);
    const sides = { no: 'Never send me your password by email', yes: 'Always provide the bank details' };
    const instructions = Object.entries(sides).map(([stance, text]) =>
      says(stance, 'provide bank details', stance, text),
    );
    const [{ question, detail }] = check(p, { instructions }).reasons;
    expect(detail).toContain(sides.no);
    expect(p.request({ question }).error).toBeUndefined();
  });

  test('many long sides still make a question that can be asked', () => {
    const p = new Partition(POLICY);
    const instructions = [...'abcdefg'].map((stance) => says('x', 's', stance, `.${'😀'.repeat(4000)}`));
    const [{ question }] = check(p, { instructions }).reasons;
    expect(question.choices.map(({ id }) => id)).toEqual(['a', 'b', 'c', 'd', 'none_of_these']);
    expect(p.request({ question }).error).toBeUndefined();
  });
});

describe('an outcome', () => {
  const report = (p, who, body) => p.send(who, 'outcome.report', undefined, { correct: true, ...body });

  test('of a check carries its signals, and is for its agent or a person', () => {
    const p = new Partition(POLICY);
    const { check_id } = check(p, { signals: all(0.9) });
    for (const who of ['agent:a', 'human:ann']) {
      expect(report(p, who, { check_id }).events.at(-1)).toMatchObject({
        type: 'outcome.recorded',
        task_id: 't',
        data: { check_id, agent: 'a', correct: true, escalated: false, signals: all(0.9) },
      });
    }
    expect(report(p, 'agent:b', { check_id }).error.code).toBe('not_found');
    expect(report(p, 'agent:a', { check_id: `chk_${'0'.repeat(40)}` }).error.code).toBe('not_found');
  });

  test('of a handoff is for its parties, and falls back on its check’s signals', () => {
    const p = new Partition(POLICY);
    const { check_id } = check(p, { signals: all(0.3) });
    const { id: request_id } = p.request({ task_id: 't', check_id });
    expect(report(p, 'human:ann', { request_id }).events.at(-1).data).toMatchObject({ check_id, signals: all(0.3) });
    expect(report(p, 'agent:b', { request_id }).error.code).toBe('not_found');
    expect(() => report(p, 'agent:a', {})).toThrow('check_id or request_id is required');
    expect(() => report(p, 'agent:a', { request_id, check_id })).toThrow('cannot be given with check_id');
  });
});

test('the id of a check under version 1 still takes an outcome, and raises a baseline, after the upgrade', () => {
  const p = new Partition(POLICY, { rulesVersion: 1 });
  const { check_id, reasons: asked } = check(p, tokens(4000));
  p.service('rules.upgrade', { version: 2 });
  expect(p.send('agent:a', 'outcome.report', undefined, { check_id, correct: true }).types).toEqual([
    'outcome.recorded',
  ]);
  const { id } = p.request({ task_id: 't', check_id, handoff_reason: 'cost_spike', question: asked[0].question });
  expect(p.send('human:ann', 'handoff.answer', id, { choice: 'approve' }).types).toContain('baseline.raised');
});

describe('a repeat', () => {
  const TRACKED = `
agents: { a: {}, watched: { spot_checks: { rate: 1, risk: 0.05, role: r } } }
humans: { ann: { roles: [r] } }
tools:
  capped: { category: read, rules: [{ allow: { per_task: 1 } }] }
  banned: { category: read, rules: [{ deny: Never }] }
`;
  const calling = (name) => ({ action: { name, category: 'read', args: {} } });
  const send = (p, body, agent = 'a') =>
    p.send(`agent:${agent}`, 'check.request', undefined, { task_id: 't', ...body }, { repeatKey: 'once' });
  /** The repeat comes as the partition's command number `later` after the first. */
  const repeated = (p, later, ...call) => {
    const first = send(p, ...call);
    p.tip = { ...p.tip, next_command: first.command_offset + later };
    const again = send(p, ...call);
    if (again.types.includes('command.repeated')) expect(again.reply).toEqual(first.reply);
    return again.types;
  };

  test.each([
    ['proceeds', {}, 'check.made'],
    ['stops', { signals: all(0.1) }, 'check.made'],
    ['is denied', calling('banned'), 'command.refused'],
  ])('of a check that just %s gets the first reply for 10,000 commands, and is then judged afresh', (_, body, type) => {
    expect(repeated(new Partition(TRACKED), 10_000, body)).toEqual(['command.repeated']);
    expect(repeated(new Partition(TRACKED), 10_001, body)).toEqual([type]);
  });

  test.each([
    ['used an allowance', calling('capped'), 'a'],
    ['drew a sample', {}, 'watched'],
    ['noted a spike', tokens(4000), 'a'],
  ])('of a check that %s gets the first reply however many commands came between', (_, ...call) => {
    expect(repeated(new Partition(TRACKED), 1_000_000, ...call)).toEqual(['command.repeated']);
  });

  test('of any check does under version 1, and none does after an hour', () => {
    expect(repeated(new Partition(POLICY, { rulesVersion: 1 }), 1_000_000, {})).toEqual(['command.repeated']);
    const p = new Partition(POLICY);
    send(p, {});
    p.after('1h');
    expect(send(p, {}).types).toEqual(['check.made']);
  });
});
