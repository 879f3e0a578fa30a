import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Short files that run for long. With no earlier run to go by, vitest starts the shortest files last. */
const SLOW =
  /\/(chaos|image|packaging|notifier-kills|alerts|sip|compose|node22|crashes|release-cluster|secured|end-to-end|simulator|removals|bench)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    sequence: { sequencer: SlowFirst },
    projects: [
      {
        // Needs only Node.
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          // One for each core, and not one less: these tests spend much of their time waiting.
          maxWorkers: Math.min(availableParallelism(), 8),
          exclude: ['test/node22/**', 'test/stack/**', 'test/long/**', 'test/data/**'],
          testTimeout: 60_000,
          hookTimeout: 60_000,
          expect: { poll: { timeout: 20_000, interval: 25 } },
        },
      },
      {
        // Frameworks that need Node 22. The stack tests fetch it and run this project on it.
        test: {
          name: 'node22',
          include: ['test/node22/**/*.test.ts'],
          testTimeout: 120_000,
          hookTimeout: 60_000,
          expect: { poll: { timeout: 60_000, interval: 25 } },
        },
      },
      {
        // Real Kafka, Redis and registry, started once for the run.
        test: {
          name: 'stack',
          include: ['test/stack/**/*.test.ts'],
          globalSetup: 'test/servers/global-setup.ts',
          // Cases that only wait for timeouts run side by side.
          maxConcurrency: 8,
          // Each file has its own topic prefix, and starts its own copy of a server that it breaks.
          maxWorkers: 2,
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 60_000, interval: 50 } },
        },
      },
      {
        // What is slow and guards no ordinary change. It has the stack's servers, and is not part of .ci/run.
        test: {
          name: 'long',
          include: ['test/long/**/*.test.ts'],
          globalSetup: 'test/servers/global-setup.ts',
          // Some of these files keep every core busy by themselves.
          maxWorkers: 1,
          testTimeout: 180_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 60_000, interval: 50 } },
        },
      },
      {
        // Public test vectors, from the folder that PASSDOWN_TEST_DATA names.
        test: { name: 'data', include: ['test/data/**/*.test.ts'], testTimeout: 120_000 },
      },
    ],
  },
});
