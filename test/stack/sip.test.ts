// baresip's audio ports listen on every interface. So this file runs itself again, in a network that has only loopback.
import { fileURLToPath } from 'node:url';
import { expect, inject, test } from 'vitest';
import { program, run } from '../servers/programs.ts';
import { sipSuite } from '../suites/sip.ts';

const PACKAGES = {
  baresip: 'baresip-core',
  'espeak-ng': 'espeak-ng',
  sox: 'sox',
  unshare: 'util-linux',
  ip: 'iproute2',
};
const VITEST = fileURLToPath(new URL('../../node_modules/vitest/vitest.mjs', import.meta.url));

if (process.env.PASSDOWN_TEST_ONLY_LOOPBACK) {
  sipSuite();
} else {
  test(
    'real SIP calls: an answer, a rejection, a cancel while ringing, and silence',
    { timeout: 600_000 },
    async () => {
      for (const [name, apt] of Object.entries(PACKAGES)) await program(name, { apt });
      const again = [process.execPath, VITEST, 'run', '--project', 'stack', 'test/stack/sip.test.ts'];
      // With the servers named, the inner run starts none of its own. It uses none either.
      const env = { ...inject('stackEnv'), PASSDOWN_TEST_ONLY_LOOPBACK: '1', NO_COLOR: '1' };
      const inside = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...again];
      expect(await run('unshare', inside, env)).toMatch(/Tests +4 passed \(4\)/);
    },
  );
}
