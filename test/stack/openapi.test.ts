import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { OPERATIONS } from '../../schemas/specs/operations.ts';
import { cached } from '../servers/cache.ts';
import { program, run as runOrThrow } from '../servers/programs.ts';
import { aRequest, PAYMENT } from '../support/requests.ts';
import { run, Site } from '../support/site.ts';

const VERSION = '4.32.5';
const CHECKS =
  'not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,negative_data_rejection';
const POLICY = `
agents: { a: {}, b: { capabilities: [work] } }
humans: { ann: { roles: [review], contacts: { sms: "+15555550100" } } }
fallback: { role: review }
`;

let site, schemathesis;
beforeAll(async () => {
  const folder = await cached(`schemathesis-${VERSION}`, async (target) => {
    await runOrThrow(await program('python3', { conda: 'python=3.11' }), ['-m', 'venv', target]);
    await runOrThrow(join(target, 'bin/python'), ['-m', 'pip', 'install', '-q', `schemathesis==${VERSION}`]);
  });
  schemathesis = join(folder, 'bin/schemathesis');
  site = await Site.start({ policy: POLICY });
}, 600_000);
afterAll(() => site?.stop());

// Each route is tried by the first of these that may call it. The admin is last, because it replaces the policy.
const CALLERS = ['agent:a', 'human:ann', 'admin'];
const callerOf = ({ callers }) => CALLERS.find((who) => callers.length === 0 || callers.includes(who.split(':')[0]));

test.each(CALLERS)('Schemathesis finds no server error and no answer against the document, as %s', async (who) => {
  const { request_id } = await site.request(
    'a',
    aRequest({ question: undefined, action: PAYMENT, signals: { rule_engine: 0.5 } }),
  );
  // Real names let requests get past `not_found`. Waits are fixed, so that no call is a long poll.
  const parameters = { 'path.id': request_id, 'path.name': 'ann', 'query.wait': '0' };
  const lines = Object.entries(parameters).map(([name, value]) => `"${name}" = "${value}"`);
  writeFileSync(join(site.folder, 'schemathesis.toml'), `[parameters]\n${lines.join('\n')}\n`);
  // `watchChanges` and `streamClaims` are streams, `claim` waits for as long as its body says, and `batch` is not JSON.
  const ids = OPERATIONS.filter(
    (operation) =>
      callerOf(operation) === who && !['watchChanges', 'streamClaims', 'claim', 'batch'].includes(operation.id),
  );
  const { code, stdout } = await run(
    schemathesis,
    [
      ...['run', `${site.url}/openapi.json`, '--header', `Authorization: Bearer ${site.token(who)}`],
      ...[
        '--checks',
        CHECKS,
        '--phases',
        'fuzzing',
        '--max-examples',
        '25',
        '--seed',
        '1',
        '--suppress-health-check',
        'all',
      ],
      ...ids.flatMap(({ id }) => ['--include-operation-id', id]),
    ],
    { cwd: site.folder },
  );
  expect(code, stdout).toBe(0);
  expect(stdout).toContain(`Tested: ${ids.length}`);
});
