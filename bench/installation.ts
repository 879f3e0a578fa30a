// A Passdown for the benchmark: one `serve` process with every service and the default settings.
import { randomBytes } from 'node:crypto';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Environment } from '../bus/settings.ts';
import type { Principal } from '../schemas/primitives.ts';
import { untilReady } from '../server/processes.ts';
import { issueToken, secretOf } from '../server/secrets.ts';
import { freePort } from '../test/servers/ports.ts';
import { Child } from './child.ts';
import { POLICY } from './work.ts';

/** The folder of the package that is being measured. */
export const OWN_BUILD = fileURLToPath(new URL('..', import.meta.url));
const mainOf = (build: string): string => join(build, 'dist/cli/main.js');
export const MAIN = mainOf(OWN_BUILD);

export class Installation {
  readonly folder = mkdtempSync(join(tmpdir(), 'passdown-bench-'));
  readonly data = join(this.folder, 'data');
  readonly env: Environment;
  url = '';
  readonly #build: string;
  #server: Child | undefined;

  /** Embedded, unless `cluster` has the servers' variables. */
  constructor(cluster?: Environment, policy = POLICY, build = OWN_BUILD) {
    this.#build = build;
    this.env = cluster ? { ...cluster, PASSDOWN_TOPIC_PREFIX: `bench-${randomBytes(3).toString('hex')}.` } : {};
    writeFileSync(join(this.folder, 'passdown.yaml'), policy);
  }

  get pid(): number {
    return (this.#server as Child).pid;
  }

  async start(serverEnv: Environment = {}): Promise<void> {
    this.url ||= `http://127.0.0.1:${await freePort()}`;
    const args = ['--policy', join(this.folder, 'passdown.yaml'), '--data', this.data];
    const logFile = join(this.folder, 'serve.log');
    const log = openSync(logFile, 'a');
    this.#server = new Child(
      mainOf(this.#build),
      ['serve', ...args, '--port', new URL(this.url).port],
      { ...this.env, ...serverEnv },
      log,
    );
    closeSync(log);
    await this.#server.next().catch(() => {
      throw new Error(`passdown serve ended:\n${readFileSync(logFile, 'utf8').slice(-4000)}`);
    });
    await untilReady(this.url);
  }

  /** Rejects when the server's process ends. */
  async died(): Promise<never> {
    await (this.#server as Child).ended;
    throw new Error(`passdown serve ended:\n${readFileSync(join(this.folder, 'serve.log'), 'utf8').slice(-4000)}`);
  }

  /** What a client needs to act as this agent. */
  envOf(agent: string): Environment {
    const token = this.token({ kind: 'agent', id: agent });
    return { ...this.env, PASSDOWN_URL: this.url, PASSDOWN_TOKEN: token, BENCH_BUILD: this.#build };
  }

  token(who: Principal): string {
    return issueToken(secretOf(this.data, this.env), who).token;
  }

  /** A read by an auditor. */
  async get<T>(path: string): Promise<T> {
    const headers = { authorization: `Bearer ${this.token({ kind: 'auditor', id: 'bench' })}` };
    const response = await fetch(this.url + path, { headers });
    if (!response.ok) throw new Error(`GET ${path}: ${await response.text()}`);
    return (await response.json()) as T;
  }

  /** Resolves once the ledger has made durable, and signed, everything that was acknowledged. Each try waits 30 s. */
  async ledgerCaughtUp(tries = 1): Promise<void> {
    await this.get('/v1/ledger/checkpoints').catch((error: Error) =>
      tries > 1 ? this.ledgerCaughtUp(tries - 1) : Promise.reject(error),
    );
  }

  async halt(): Promise<void> {
    await this.#server?.stop();
  }

  async stop(): Promise<void> {
    await this.halt();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
