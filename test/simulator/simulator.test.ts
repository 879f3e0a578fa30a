import { describe, expect, test } from 'vitest';
import { logContract, storeContract } from '../suites/ports.ts';
import { describeFailure, simulate } from './simulate.ts';
import { Tally } from './tally.ts';
import { KINDS } from './world/faults.ts';
import { MemoryLog } from './world/memory-log.ts';
import { MemoryStore } from './world/memory-store.ts';
import { OUTAGE_TARGETS } from './world/outage.ts';
import { World } from './world/world.ts';

describe('in memory', () => {
  logContract(() => new MemoryLog());
  storeContract(() => new MemoryStore());
});

test('a seed repeats its run, to the byte', async () => {
  const [first, second] = [await simulate(7), await simulate(7)];
  const hashes = ({ evidence }) => evidence.decisions.map(({ hash }) => hash);
  expect([second.steps, hashes(second)]).toEqual([first.steps, hashes(first)]);
});

/** Every hundred seeds must reach all of these, or a pass would say little. */
const REACHED = [
  ...KINDS.map((kind) => `fault: ${kind}`),
  ...['command.repeated', 'command.faulted', 'lease.lapsed', 'handoff.expired'].map((type) => `event: ${type}`),
  ...['stale_lease', 'already_settled', 'signin_required'].map((code) => `refusal: ${code}`),
  ...['losing records', 'event: signoff.added', 'event: attempt.postponed', 'contact: phone', 'contact: slack'],
  ...OUTAGE_TARGETS.map((target) => `fault: ${target} outage`),
  ...['event: action.judged', 'event: approval.redeemed', 'event: person.suspended'],
  ...['event: message.added', 'event: absence.set', 'step ended: reassigned, by human'],
  'event: samples.counted',
  ...['waiting worker over HTTP: granted', 'waiting worker on Kafka: granted'],
  ...['fault: vault outage', 'vault: turned on', 'vault: erased, by request', 'vault: erased, by retention'],
  'vault: erase on_hold',
  ...['event: rules.upgraded', 'handoffs open across an upgrade', 'reminders'],
];

test.for([1, 101, 201, 301, 401])('the promises hold on 100 seeds from %i', { timeout: 180_000 }, async (from) => {
  const [failures, tally] = [[], new Tally()];
  for (let seed = from; seed < from + 100; seed++) {
    const result = await simulate(seed);
    tally.add(result);
    if (result.broken.length > 0) failures.push(describeFailure(result));
  }
  expect(failures).toEqual([]);
  expect(REACHED.filter((name) => !tally.counts[name])).toEqual([]);
});

test(
  'version 1 ends a handoff twice and a step as it begins, and version 2 does not',
  { timeout: 180_000 },
  async () => {
    const forms = ['ended twice', 'began and ended by its deadline in one instant'];
    const seedOf = new Map();
    for (let seed = 1; seed <= 1000 && seedOf.size < forms.length; seed++) {
      if (!new World(seed).faults.outage) continue;
      const { broken } = await simulate(seed, { rules: 1 });
      for (const form of forms) if (broken.some(({ why }) => why.includes(form))) seedOf.set(form, seed);
    }
    expect([...seedOf.keys()].sort()).toEqual(forms.toSorted());
    for (const seed of seedOf.values()) expect((await simulate(seed, { rules: 2 })).broken).toEqual([]);
  },
);
