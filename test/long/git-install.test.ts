// On every change, test/stack/image.test.ts builds the package from clean sources, and packaging.test.ts installs it.
import { test } from 'vitest';
import { expectInstallToWork, gitUrl } from '../suites/packaging.ts';

test('installed from a git URL, the package works as it does from npm pack', { timeout: 900_000 }, () =>
  expectInstallToWork(gitUrl),
);
