// Records what the build in dist/ stores, as test/fixtures/vN and vN-vault for its rules version: `npm run record`.
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SqliteLog } from '../../bus/sqlite/log.ts';
import { RULES_VERSION } from '../../core/engine/versions.ts';
import { spawnServe, untilReady } from '../../server/processes.ts';
import { issueToken, secretOf } from '../../server/secrets.ts';
import { cleanEnv, cli, MAIN, scratch } from '../support/site.ts';
import { FIXTURES, FIXTURE_ENV, VAULT_FIXTURE_ENV } from './fixtures.ts';
import { plainWork, POLICY, VAULT_POLICY, vaultWork } from './recorded-work.ts';

/** The fixtures of this version and those before it must never change. Raise it at each release. */
const LAST_RELEASED = 1;

/** Returns the fixture's folder. */
async function record(name, policy, env, work) {
  const folder = join(FIXTURES, name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  const [data, policyFile] = [join(folder, 'data'), join(folder, 'passdown.yaml')];
  writeFileSync(policyFile, policy);
  const args = ['--policy', policyFile, '--data', data, '--port', '0'];
  const server = await spawnServe(MAIN, args, { ...cleanEnv(), ...env, PASSDOWN_PARTITIONS: '2' });
  const tokenOf = (kind, id = kind) => issueToken(secretOf(data, env), { kind, id }).token;
  const call = async (token, path, body = undefined, refusal = undefined) => {
    const response = await fetch(server.url + path, {
      method: body ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${token}` },
      body: Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    if (refusal ? response.status !== refusal : !response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  };
  try {
    await untilReady(server.url);
    const expected = await work({ call, tokenOf });
    const admin = tokenOf('admin');
    const exported = await cli(['ledger', 'export', '--out', join(folder, 'export')], {
      env: { PASSDOWN_URL: server.url, PASSDOWN_TOKEN: admin },
    });
    if (exported.code !== 0) throw new Error(exported.stderr);
    const { key } = await call(admin, '/v1/ledger/key');
    writeFileSync(join(folder, 'expected.json'), `${JSON.stringify({ key, ...expected }, null, 2)}\n`);
  } finally {
    await server.close();
  }
  return folder;
}

/** The records are the same on both back ends, so the embedded log gives the dump of the topics. */
async function dumpTopics(folder) {
  const copy = scratch();
  cpSync(join(folder, 'data'), copy, { recursive: true });
  const log = new SqliteLog(join(copy, 'log.db'));
  const dump = [];
  for (const topic of ['commands', 'events', 'checkpoints']) {
    for (const partition of [0, 1]) {
      for (const { value } of await log.read(topic, partition, 0, 1e8))
        dump.push(`${JSON.stringify({ topic, partition, value: value.toString() })}\n`);
    }
  }
  await log.close();
  rmSync(copy, { recursive: true });
  writeFileSync(join(folder, 'topics.jsonl'), dump.join(''));
}

if (RULES_VERSION <= LAST_RELEASED)
  throw new Error(`Version ${RULES_VERSION} is released, and its fixtures must not change`);
await dumpTopics(await record(`v${RULES_VERSION}`, POLICY, FIXTURE_ENV, plainWork));
await record(`v${RULES_VERSION}-vault`, VAULT_POLICY, VAULT_FIXTURE_ENV, vaultWork);
