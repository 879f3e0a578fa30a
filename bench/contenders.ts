// Starts each contender with the servers that it needs, and measures a load on it.
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Environment } from '../bus/settings.ts';
import { startKafka, type KafkaCluster } from '../test/servers/kafka.ts';
import { startPostgres } from '../test/servers/postgres.ts';
import { startRedis } from '../test/servers/redis.ts';
import { Child } from './child.ts';
import { Installation } from './installation.ts';
import type { Driven, Load } from './load.ts';
import { createFloorTopics } from './sides/floor.ts';
import { cpuMs } from './usage.ts';
import { POLICY } from './work.ts';

const AGENT = fileURLToPath(new URL('agent.ts', import.meta.url));

export type BackEnd = 'embedded' | 'kafka';
export type Name = BackEnd | 'bullmq' | 'floor';

export interface Measured extends Driven {
  per_second: number;
  /** By process. */
  cpu_ms_per_trip: Record<string, number>;
}

export interface Contender {
  /** Every process that works for it, brokers too. */
  pids(): Record<string, number>;
  measure(load: Load): Promise<Measured>;
  installation?: Installation;
}

interface Parts {
  sides: 'passdown' | 'bullmq' | 'floor';
  roles: Record<string, Environment>;
  servers: Record<string, { pid: number }>;
  installation?: Installation;
}

/** Whatever `run` starts in the field is stopped afterwards, also on Ctrl-C. */
export async function inField<T>(run: (field: Field) => Promise<T>): Promise<T> {
  const field = new Field();
  const interrupted = new Promise<never>((_resolve, reject) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => reject(new Error(`Stopped by ${signal}`)));
  });
  return Promise.race([run(field), interrupted]).finally(() => field.stop());
}

/** Owns all that it starts. The floor shares its broker with Passdown on Kafka. */
export class Field {
  readonly #started: { stop(): Promise<void> }[] = [];
  #kafka: Promise<KafkaCluster> | undefined;

  /** `serverEnv` is for Passdown's services alone. `vault` turns it on in the policy. `build` is another package's folder. */
  async start(name: Name, serverEnv: Environment = {}, vault = false, build?: string): Promise<Contender> {
    const { sides, roles, servers, installation } = await this.#partsOf(name, serverEnv, vault, build);
    const agents = Object.fromEntries(
      Object.entries(roles).map(([role, env]) => [role, this.own(new Child(AGENT, [sides, role], env))]),
    );
    await Promise.all(Object.values(agents).map((agent) => agent.next()));
    const processes = Object.entries({ ...agents, ...servers });
    const measure = async (load: Load): Promise<Measured> => {
      const before = processes.map(([, { pid }]) => cpuMs(pid));
      const start = performance.now();
      const driven = await (agents.submitter as Child).ask<Driven>(load);
      await installation?.ledgerCaughtUp();
      const seconds = (performance.now() - start) / 1000;
      const used = processes.map(([role, { pid }], at) => [role, (cpuMs(pid) - Number(before[at])) / driven.trips]);
      return { ...driven, per_second: driven.trips / seconds, cpu_ms_per_trip: Object.fromEntries(used) };
    };
    return { installation, measure, pids: () => Object.fromEntries(processes.map(([role, { pid }]) => [role, pid])) };
  }

  /** Side by side. It waits for all even if one fails, so that `stop` finds everything. */
  async startAll(entries: readonly { name: Name; build?: string }[]): Promise<Contender[]> {
    const starting = entries.map(({ name, build }) => this.start(name, {}, false, build));
    await Promise.allSettled(starting);
    return Promise.all(starting);
  }

  async stop(): Promise<void> {
    for (const part of this.#started.splice(0).reverse()) await part.stop();
    this.#kafka = undefined;
  }

  /** A temporary folder, which goes when the field stops. */
  folder(): string {
    const folder = mkdtempSync(join(tmpdir(), 'passdown-bench-'));
    this.own({ stop: () => rm(folder, { recursive: true }) });
    return folder;
  }

  own<T extends { stop(): Promise<void> }>(part: T): T {
    this.#started.push(part);
    return part;
  }

  async #partsOf(name: Name, serverEnv: Environment, vault: boolean, build?: string): Promise<Parts> {
    const policy = vault ? `${POLICY}vault: {}\n` : POLICY;
    if (name === 'embedded') return this.#passdown({}, serverEnv, new Installation(undefined, policy, build));
    if (name === 'bullmq') {
      const redis = this.own(await startRedis({ args: ['--appendfsync', 'always'] }));
      const env = { BENCH_REDIS_URL: redis.url };
      return { sides: 'bullmq', roles: { submitter: env, worker: env }, servers: { redis } };
    }
    const { brokers, nodes } = await (this.#kafka ??= startKafka().then((kafka) => this.own(kafka)));
    const broker = nodes[0] as { pid: number };
    if (name === 'floor') {
      await createFloorTopics(brokers);
      const env = { BENCH_KAFKA_BROKERS: brokers.join() };
      return { sides: 'floor', roles: { submitter: env, worker: env, relay: env }, servers: { broker } };
    }
    // Passdown's store is a cache of the log, so its Redis need not write to disk.
    const redis = this.own(await startRedis({ args: ['--appendonly', 'no'] }));
    const postgres = vault ? this.own(await startPostgres()) : undefined;
    const cluster = {
      ...postgres?.env,
      PASSDOWN_KAFKA_BROKERS: brokers.join(),
      PASSDOWN_REDIS_URL: redis.url,
    };
    return this.#passdown({ broker, redis }, serverEnv, new Installation(cluster, policy, build));
  }

  async #passdown(servers: Parts['servers'], serverEnv: Environment, installation: Installation): Promise<Parts> {
    await this.own(installation).start(serverEnv);
    const roles = { submitter: installation.envOf('triage'), worker: installation.envOf('specialist') };
    return { sides: 'passdown', roles, servers: { services: installation, ...servers }, installation };
  }
}
