// A running installation for a test: real `passdown serve` processes, in a folder and under a topic prefix of their own.
import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { Passdown } from '../../sdk/index.ts';
import { spawnServe, untilReady } from '../../server/processes.ts';
import { issueToken, secretOf } from '../../server/secrets.ts';
import { freePort } from '../servers/ports.ts';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** The environment without any setting of ours, so that a developer's own cannot leak into a test. */
export const cleanEnv = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('PASSDOWN_')));

export function run(command, args, { env = {}, cwd = undefined, input = '' } = {}) {
  return new Promise((resolve) => {
    const options = { env: { ...cleanEnv(), ...env }, cwd, maxBuffer: 2 ** 28, timeout: 120_000 };
    const child = execFile(command, args, options, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.on('error', () => {}).end(input);
  });
}

/** Wherever a `build` may be given, it is one from test/servers/release.ts, and today's code is the default. */
export const cli = (args, { build = undefined, ...options } = {}) =>
  run(process.execPath, [build?.cli ?? MAIN, ...args], options);

export const scratch = () => mkdtempSync(join(tmpdir(), 'passdown-test-'));

async function sdkOf(over, build) {
  if (build) return import(pathToFileURL(over === 'http' ? build.sdk : build.kafkaSdk).href);
  return over === 'http' ? { Passdown } : import('../../sdk/kafka/index.ts');
}

export class Site {
  folder = scratch();
  data = join(this.folder, 'data');
  policyFile = join(this.folder, 'passdown.yaml');
  prefix = `t${randomBytes(4).toString('hex')}.`;
  /** By name: `all`, or `gateway`, `ledger`, `notifier`, `router`, `router2` and so on. */
  processes = {};
  ports = {};
  /** By name, the build that a process starts from. */
  builds = {};
  #clients = [];

  /**
   * With `cluster` (the servers' variables) each of `names` is a process of its own, and agents use the Kafka client.
   * Without it one embedded process runs everything.
   */
  static async start({
    policy,
    cluster = undefined,
    env = {},
    names = undefined,
    before = undefined,
    build = undefined,
  }) {
    const site = new Site();
    writeFileSync(site.policyFile, policy);
    site.cluster = cluster;
    site.names = names ?? (cluster ? ['gateway', 'ledger', 'notifier', 'router', 'router2'] : ['all']);
    for (const name of site.names) site.ports[name] = await freePort();
    for (const name of site.names) site.builds[name] = build;
    site.url = site.urlOf(site.names[0]);
    site.env = {
      ...(cluster && { ...cluster, PASSDOWN_TOPIC_PREFIX: site.prefix, PASSDOWN_KAFKA_SESSION_MS: '3000' }),
      ...(site.ports.ledger && { PASSDOWN_LEDGER_URL: site.urlOf('ledger') }),
      ...(site.ports.notifier && { PASSDOWN_NOTIFIER_URL: site.urlOf('notifier') }),
      ...(typeof env === 'function' ? env(site) : env),
    };
    await before?.(site);
    await site.start(...site.names).catch(async (error) => {
      await site.stop();
      throw error;
    });
    return site;
  }

  urlOf(name) {
    return `http://127.0.0.1:${this.ports[name]}`;
  }

  /** Starts these processes, on the ports that they had, and waits until they are ready. */
  async start(...names) {
    await Promise.all(
      names.map(async (name) => {
        const only = name === 'all' ? [] : ['--only', name.replace(/\d+$/, '')];
        const args = [...only, '--policy', this.policyFile, '--data', this.data, '--port', `${this.ports[name]}`];
        this.processes[name] = await spawnServe(this.builds[name]?.cli ?? MAIN, args, { ...cleanEnv(), ...this.env });
      }),
    );
    await Promise.all(names.map((name) => untilReady(this.urlOf(name), this.processes[name].child))).catch((error) => {
      throw new Error(`${error.message}\n${this.logs()}`);
    });
  }

  /** SIGKILL; every process by default. */
  async kill(...names) {
    for (const name of names.length > 0 ? names : this.names) {
      const { child } = this.processes[name];
      if (child.kill('SIGKILL')) await once(child, 'close');
    }
  }

  /** Stops a process as an operator would, and starts it again from `build`. */
  async replace(name, build = undefined) {
    await this.processes[name].close();
    this.builds[name] = build;
    await this.start(name);
  }

  async restart() {
    await this.kill();
    await this.start(...this.names);
  }

  logs() {
    return Object.entries(this.processes)
      .map(([name, running]) => `--- ${name}\n${running.output()}`)
      .join('\n');
  }

  /** `who` is like `agent:triage`, `human:reviewer-1`, `auditor` or `admin`. */
  token(who) {
    const [kind, id = kind] = who.split(':');
    return issueToken(secretOf(this.data, this.env), { kind, id }).token;
  }

  async call(who, method, path, body = undefined, { url = this.url, headers = {} } = {}) {
    const response = await fetch(url + path, {
      method,
      headers: { ...(who && { authorization: `Bearer ${this.token(who)}` }), ...headers },
      body: body === undefined || typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json = /[/+]json/.test(response.headers.get('content-type') ?? '');
    return { status: response.status, headers: response.headers, body: json ? JSON.parse(text) : text };
  }

  get = (who, path) => this.call(who, 'GET', path);
  post = (who, path, body = {}) => this.call(who, 'POST', path, body);
  act = (who, verb, id, body = {}) => this.post(who, `/v1/handoffs/${id}/${verb}`, body);
  read = async (id, who = 'auditor') => (await this.get(who, `/v1/handoffs/${id}`)).body;

  /** Requests a handoff over HTTP, and fails unless it is accepted. */
  async request(agent, body) {
    const answer = await this.post(`agent:${agent}`, '/v1/handoffs', body);
    expect(answer).toMatchObject({ status: 202 });
    return answer.body;
  }

  async claim(agent, options = {}) {
    const { body } = await this.post(`agent:${agent}`, '/v1/claims', { wait_seconds: 20, ...options });
    expect(body.claims).toHaveLength(1);
    return body.claims[0];
  }

  /** The handoff once it has this status. */
  async until(id, status) {
    await expect.poll(async () => (await this.read(id).catch(() => ({}))).status).toBe(status);
    return this.read(id);
  }

  /** An SDK client: over Kafka on a cluster, unless `over` is `http`. */
  async agent(name, over = this.cluster ? 'kafka' : 'http', build = undefined) {
    const sdk = await sdkOf(over, build);
    const client =
      over === 'http'
        ? new sdk.Passdown({ url: this.url, token: this.token(`agent:${name}`) })
        : new sdk.KafkaPassdown({
            agent: name,
            brokers: this.cluster.PASSDOWN_KAFKA_BROKERS.split(','),
            prefix: this.prefix,
            sessionTimeoutMs: 3000,
          });
    this.#clients.push(client);
    return client;
  }

  cli(who, args, options = {}) {
    const env = { ...this.env, PASSDOWN_URL: this.url, PASSDOWN_TOKEN: this.token(who), ...options.env };
    return cli(args, { cwd: this.folder, ...options, env });
  }

  /** Exports the ledger, runs the shipped verifier on it, and returns every event: by shard, not by time. */
  async verifiedEvents(out = join(this.folder, `export-${randomBytes(3).toString('hex')}`)) {
    expect(await this.cli('auditor', ['ledger', 'export', '--out', out])).toMatchObject({ code: 0 });
    const { key } = (await this.get('auditor', '/v1/ledger/key')).body;
    expect(await cli(['ledger', 'verify', out, '--key', key])).toMatchObject({ code: 0 });
    return readdirSync(out).flatMap((shard) =>
      readFileSync(join(out, shard, 'records.jsonl'), 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line).event),
    );
  }

  async stop() {
    await Promise.all(this.#clients.map((client) => client.close()));
    await Promise.all(Object.values(this.processes).map((running) => running.close()));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
