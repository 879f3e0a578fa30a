// Only that the benchmark runs and reports. Its figures mean nothing on a machine that is running other tests.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

const BENCH = fileURLToPath(new URL('../../bench/main.ts', import.meta.url));

test('the quick benchmark takes every contender round, and gives its ratios', { timeout: 600_000 }, async () => {
  const args = ['--import', 'tsx', BENCH, '--quick', '--json'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { timeout: 500_000 });
  const { contenders, vs_release, throughput_vs_bullmq, p50_vs_bullmq } = JSON.parse(stdout);
  expect(Object.keys(contenders)).toEqual([
    'embedded',
    'released_embedded',
    'kafka',
    'released_kafka',
    'bullmq',
    'floor',
  ]);
  for (const name of ['embedded', 'kafka']) {
    const [ours, theirs] = [contenders[name], contenders.bullmq];
    expect(throughput_vs_bullmq[name] / (ours.trips_per_second / theirs.trips_per_second)).toBeCloseTo(1, 1);
    const released = contenders[`released_${name}`];
    expect(vs_release[name].checks_per_second / (ours.checks.per_second / released.checks.per_second)).toBeCloseTo(
      1,
      1,
    );
    expect(p50_vs_bullmq[name] / (ours.one_in_flight.p50_ms / theirs.one_in_flight.p50_ms)).toBeCloseTo(1, 1);
  }
});
