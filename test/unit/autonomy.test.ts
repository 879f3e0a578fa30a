import { describe, expect, test } from 'vitest';
import { errorBound } from '../../core/autonomy/bound.ts';
import { detect, THRESHOLD } from '../../core/autonomy/detector.ts';
import { autonomyOf } from '../../core/autonomy/view.ts';
import { sha256 } from '../../core/engine/canonical.ts';
import { timeAt } from '../../core/engine/time.ts';
import { parsePolicy } from '../../core/policy/parse.ts';
import { chance } from '../support/chance.ts';
import { Partition } from '../support/partition.ts';
import { PAYMENT } from '../support/requests.ts';

const policy = (settings = 'rate: 1, risk: 0.05', more = '') => `
agents:
  a: { spot_checks: { ${settings}, role: quality }${more} }
  b: {}
humans:
  ann: { roles: [quality], contacts: { email: ann@example.com, slack: U012AB3CD, phone: "+15555550100" } }
  bob: { roles: [quality] }
  eve: { roles: [support] }
fallback: { role: support }`;

/** One partition, with the router's relay done by hand. */
class Watched extends Partition {
  ids = [];

  check(fields = {}, agent = 'a') {
    const result = this.send(`agent:${agent}`, 'check.request', undefined, { task_id: 't', ...fields });
    if (result.types.includes('sample.drawn')) this.ids.push(result.data.check_id);
    return result;
  }

  draw(count) {
    return Array.from({ length: count }, () => this.check().data.check_id);
  }

  report(check_id, correct, who = 'human:ann') {
    return this.send(who, 'outcome.report', undefined, { check_id, correct });
  }

  get samples() {
    return this.ids.map((check_id) => {
      const { seq, agent, period, correct } = this.state.get('sample', check_id);
      return { check_id, seq, agent, period, correct };
    });
  }

  relay(samples = this.samples) {
    return this.service('samples.relay', { partition: 0, samples });
  }

  label(ids, correct, who = undefined) {
    for (const id of ids) this.report(id, correct, who);
    return this.relay();
  }

  restore(name = 'a') {
    return this.send('admin', 'autonomy.restore', undefined, { name });
  }

  autonomy(oldest_open = undefined) {
    const [withdrawals, monitor] = [this.state.get('withdrawals', ''), this.state.get('monitor', 'a')];
    const rows = { withdrawals, monitor, activities: [this.state.get('activity', 'a')], oldest_open };
    return autonomyOf(this.policy, 'a', rows, timeAt(this.nowMs));
  }
}

describe('sampling', () => {
  test('draws at its rate, only among what went on alone, and the reply does not say', () => {
    const p = new Watched(policy('rate: 0.25, risk: 0.05'));
    const replies = Array.from({ length: 200 }, () => Object.keys(p.check().data).join());
    expect(new Set(replies).size).toBe(1);
    expect(Math.abs(p.ids.length - 50)).toBeLessThan(15);
    const all = new Watched(policy());
    expect(all.check({ signals: { model_judgment: 1 } }).types).toEqual(['check.made']);
    expect(all.check({}, 'b').types).toEqual(['check.made']);
  });

  test('rests on a nonce that the check’s id does not show', () => {
    const { data, events } = new Watched(policy()).check();
    const { nonce } = events[0].data.command;
    expect(data.check_id).toMatch(new RegExp(`^chk_${sha256('t').slice(0, 8)}.{12}${sha256(nonce).slice(12, 32)}$`));
  });

  test('pauses at max_open, which ends a certificate, and goes on after a label', () => {
    const p = new Watched(policy('rate: 1, risk: 0.5, max_open: 3'));
    for (let round = 0; round < 10; round++) p.label(p.draw(3), true);
    expect(p.autonomy().state).toBe('certified');
    const [first] = p.draw(10);
    expect(p.autonomy()).toMatchObject({ state: 'watching', unlabelled: 3, sampling_paused: true });
    expect(p.autonomy().error_bound).toBeLessThan(0.5);
    p.report(first, true);
    expect(p.check().types).toContain('sample.drawn');
  });
});

describe('a label', () => {
  test('counts only from the role, and only for a check that was drawn', () => {
    const p = new Watched(policy());
    const ids = p.draw(10);
    const stopped = Array.from({ length: 10 }, () => p.check({ signals: {} }).data.check_id);
    p.label(ids, false, 'agent:a');
    p.label(ids, false, 'human:eve');
    p.label(stopped, false);
    expect(p.autonomy()).toMatchObject({ state: 'watching', labelled: 0, errors: 0, unlabelled: 10 });
  });

  test('counts once, as it was last given, however often it is given or relayed', () => {
    const p = new Watched(policy());
    const ids = p.draw(1);
    for (let round = 0; round < 10; round++) {
      p.label(ids, true, 'human:bob');
      p.label(ids, false);
      p.label(ids, false);
    }
    expect(p.autonomy()).toMatchObject({ state: 'watching', labelled: 1, errors: 1, unlabelled: 0 });
    const stale = p.samples;
    p.label(ids, true);
    expect(p.relay(stale).types).toEqual([]);
    p.label(ids, false, 'agent:a');
    expect(p.autonomy()).toMatchObject({ labelled: 1, errors: 0 });
  });

  test('that is missing counts as an error in the bound, and a week’s wait ends a certificate', () => {
    const p = new Watched(policy('rate: 1, risk: 0.2'));
    p.label(p.draw(40), true);
    p.draw(1);
    expect(p.autonomy()).toMatchObject({ state: 'certified', error_bound: errorBound(1, 41) });
    const weekAgo = timeAt(p.nowMs - 7 * 86_400_000 - 1);
    expect(p.autonomy(weekAgo)).toMatchObject({ state: 'watching', too_many_unlabelled: true });
    p.draw(20);
    p.relay();
    expect(p.autonomy()).toMatchObject({
      state: 'watching',
      too_many_unlabelled: true,
      error_bound: errorBound(21, 61),
    });
  });

  test('of what another floor let through certifies nothing', () => {
    const p = new Watched(policy('rate: 1, risk: 0.2'));
    p.label(p.draw(30), true);
    p.applyPolicy(policy('rate: 0.999, risk: 0.2'));
    expect(p.autonomy().state).toBe('certified');
    p.applyPolicy(policy('rate: 1, risk: 0.2', ', confidence_floor: 0.5'));
    expect(p.autonomy()).toMatchObject({ state: 'watching', labelled: 0, error_bound: 1, floor: 0.5 });
    p.label(p.draw(2), true);
    expect(p.autonomy().labelled).toBe(2);
  });
});

describe('the alarm', () => {
  const withdrawn = () => {
    const p = new Watched(policy());
    const ids = p.draw(20);
    return { p, ids, alarm: p.label(ids.slice(0, 8), false) };
  };

  test('fires once with its evidence, stops every check of that agent, and outlasts labels and policies', () => {
    const { p, ids, alarm } = withdrawn();
    expect(alarm.events.find(({ type }) => type === 'autonomy.withdrawn').data).toMatchObject({
      agent: 'a',
      risk: 0.05,
      errors: 8,
      recent: { labelled: 5, errors: 5 },
      threshold: THRESHOLD,
    });
    expect(p.label(ids.slice(8), false).types).toEqual(['samples.relayed', 'samples.counted']);
    p.label(ids, true);
    p.applyPolicy('agents: { a: {}, b: {} }');
    for (const signals of [undefined, { rule_engine: 1, model_judgment: 1, data_completeness: 1 }]) {
      expect(p.check({ signals }).data).toMatchObject({
        proceed: false,
        reasons: [{ handoff_reason: 'confidence_threshold' }],
      });
    }
    expect(p.check({}, 'b').data.proceed).toBe(true);
    expect(p.autonomy()).toMatchObject({ state: 'withdrawn', risk: null });
  });

  test('is lifted by an admin, and the old samples cannot raise it again', () => {
    const { p, ids } = withdrawn();
    expect(() => p.send('human:ann', 'autonomy.restore', undefined, { name: 'a' })).toThrow(/admin callers only/);
    expect(p.restore('aa').error.code).toBe('not_found');
    expect(p.restore().data.changed).toBe(true);
    p.label(ids.slice(8), false);
    p.label(p.draw(2), true);
    expect(p.restore().data.changed).toBe(false);
    expect(p.autonomy()).toMatchObject({
      state: 'watching',
      labelled: 2,
      unlabelled: 0,
      alarms: [{ restored: { by: 'admin' } }],
    });
  });

  test('does not fire because the errors were labelled first, unless the rest stay unlabelled for days', () => {
    const p = new Watched(policy());
    const ids = p.draw(150);
    p.label(
      ids.filter((_, index) => index % 25 === 0),
      false,
    );
    for (const state of ['watching', 'withdrawn']) {
      expect(p.autonomy().state).toBe('watching');
      p.nowMs += state === 'withdrawn' ? 86_400_000 : 1000;
      p.label(p.draw(1), true);
      expect(p.autonomy().state).toBe(state);
    }
  });

  test('is sent on written channels, and after a lost grant only where a repeat can be dropped', () => {
    const { p, alarm } = withdrawn();
    const wanted = alarm.events.filter(({ type }) => type === 'alarm.wanted').map(({ data }) => data);
    expect(wanted.map(({ human, channel }) => `${human} ${channel}`)).toEqual(['ann slack', 'ann email']);
    const granted = () => wanted.map(({ human, notice }) => !p.service('alarm.request', { human, notice }).error);
    expect([granted(), granted()]).toEqual([
      [true, true],
      [false, false],
    ]);
    p.nowMs += 60_000;
    expect(granted()).toEqual([false, true]);
    const [slack, email] = wanted.map(({ human, notice }) => ({ human, notice }));
    p.service('alarm.report', { ...slack, outcome: 'failed', wait_ms: 90_000 });
    p.service('alarm.report', { ...email, outcome: 'delivered' });
    expect(granted()).toEqual([false, false]);
    p.nowMs += 90_000;
    expect(granted()).toEqual([true, false]);
  });
});

test('people’s decisions are counted, and an edited approval is not an unchanged one', () => {
  const p = new Watched(policy());
  for (const answer of [{ choice: 'approve' }, { choice: 'approve', args: { amount: 5 } }, { choice: 'reject' }]) {
    const { id } = p.request({ question: undefined, action: PAYMENT });
    expect(
      p.send('human:eve', 'handoff.answer', id, { ...answer, action_hash: p.view(id).action_hash }).error,
    ).toBeUndefined();
  }
  p.check();
  p.check({ signals: {} });
  expect(p.autonomy().last_30_days).toEqual({ checks: 2, alone: 1, decided: 3, approved_unchanged: 1 });
  p.nowMs += 30 * 86_400_000;
  expect(p.autonomy().last_30_days.checks).toBe(0);
});

describe('at a true error equal to the risk', () => {
  const marks = (random, length, risk) => Array.from({ length }, () => (random() < risk ? 'x' : '.')).join('');

  test.each([0.01, 0.05, 0.3])('of %s, at most 5% of runs of 1,000 labels raise an alarm', (risk) => {
    const random = chance(risk);
    const alarms = Array.from({ length: 300 }, () => detect(marks(random, 1000, risk), risk)).filter(Boolean);
    expect(alarms.length).toBeLessThanOrEqual((300 * 1000) / THRESHOLD);
  });

  test('at most 5% of runs are ever certified, though the bound is read after every label', () => {
    // The fewest labels at which each number of errors is within the risk.
    const enough = [];
    for (let labels = 1; labels <= 1000; labels++) if (errorBound(enough.length, labels) <= 0.05) enough.push(labels);
    expect(enough[0]).toBeLessThan(100);
    const random = chance('bound');
    const certified = Array.from({ length: 400 }, () => {
      let errors = 0;
      return [...marks(random, 1000, 0.05)].some(
        (mark, index) => index + 1 >= enough[(errors += Number(mark === 'x'))],
      );
    });
    expect(certified.filter(Boolean).length).toBeLessThanOrEqual(20);
  });
});

test.each([
  ['rate: 0, risk: 0.05, role: quality', /spot_checks.rate/],
  ['rate: 5, risk: 0.05, role: quality', /spot_checks.rate/],
  ['rate: 1, risk: 1, role: quality', /spot_checks.risk/],
  ['rate: 1, risk: 0.05, role: qualty', /spot_checks.role is "qualty", a role that nobody has.*quality/],
])('a policy with %s is refused', (settings, message) => {
  expect(() =>
    parsePolicy(`agents: { a: { spot_checks: { ${settings} } } }\nhumans: { ann: { roles: [quality] } }`),
  ).toThrow(message);
});

test('spot checks, and a check’s context, wait for version 2 of the rules', () => {
  const p = new Watched('agents: { a: {} }', { rulesVersion: 1 });
  expect(p.applyPolicy(policy()).error.code).toBe('upgrade_required');
  expect(p.check({ context: { summary: 'Why' } }).error.code).toBe('upgrade_required');
});
