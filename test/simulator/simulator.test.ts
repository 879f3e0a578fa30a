import { describe, expect, test } from 'vitest';
import { logContract, storeContract } from '../suites/ports.ts';
import { describeFailure, simulate } from './simulate.ts';
import { Tally } from './tally.ts';
import { MemoryLog } from './world/memory-log.ts';
import { MemoryStore } from './world/memory-store.ts';
import { KINDS } from './world/weather.ts';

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
  ...['losing records', 'event: signoff.added', 'contact: phone'],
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
