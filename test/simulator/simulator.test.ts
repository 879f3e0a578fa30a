import { describe, expect, test } from 'vitest';
import { logContract, storeContract } from '../suites/ports.ts';
import { describeFailure, simulate } from './simulate.ts';
import { MemoryLog } from './world/memory-log.ts';
import { MemoryStore } from './world/memory-store.ts';

describe('in memory', () => {
  logContract(() => new MemoryLog());
  storeContract(() => new MemoryStore());
});

test.for([1, 101, 201, 301, 401])('the promises hold on 100 seeds from %i', { timeout: 180_000 }, async (from) => {
  const failures = [];
  for (let seed = from; seed < from + 100; seed++) {
    const result = await simulate(seed);
    if (result.broken.length > 0) failures.push(describeFailure(result));
  }
  expect(failures).toEqual([]);
});
