import { test } from 'vitest';
import { expectInstallToWork, tarball } from '../suites/packaging.ts';

test(
  'installed from npm pack, the demo runs, the inbox is served, strict TypeScript compiles, and the SDK is light',
  { timeout: 900_000 },
  () => expectInstallToWork(tarball),
);
