import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Bus } from '../bus/bus.ts';
import { AgentTopics } from '../bus/log/agent-topics.ts';
import { ensureNotesTopic, readNotes } from '../bus/log/installation-notes.ts';
import { ensureInstalled } from '../bus/log/installation.ts';
import { TOPIC } from '../bus/log/topics.ts';
import { requireArrived, requireNotDeparted } from '../bus/migration/notes.ts';
import type { Closable, Log, Registry, Store } from '../bus/ports.ts';
import { retryForever, type Runtime } from '../bus/runtime.ts';
import { countSetting, type Environment } from '../bus/settings.ts';
import type { EncryptedVault } from '../bus/vault/encrypted.ts';
import { PassdownError } from '../schemas/errors.ts';
import type { Arrival } from '../schemas/installation-notes.ts';
import { MAX_PARTITIONS, USUAL_PARTITIONS } from '../schemas/limits.ts';
import { clusterSettingsOf, layoutSettingsOf } from './settings.ts';
import { clusterVaultSettingsOf, openClusterVault, openEmbeddedVault, pinIn } from './vault.ts';

export interface Backend {
  bus: Bus;
  /** Only on Kafka, where agents can read and write topics. */
  cluster?: { agentTopics: AgentTopics; registry?: Registry };
  /** Set on a cluster that `passdown migrate` filled. */
  arrival?: Arrival;
  /** Throws `unavailable`, with the cause, while Kafka or Redis cannot be reached. */
  requireServers?(): void;
  /** The bus's vault, with what an operator needs of it. Undefined on a cluster whose settings name none. */
  vault?: EncryptedVault;
  /** Names the cause while PostgreSQL cannot be used. The process can still serve what needs no contents. */
  vaultWarnings?(): string[];
}

export interface BackendOptions {
  data: string;
  env: Environment;
  runtime: Runtime;
  signal: AbortSignal;
  /** Takes each thing as it is opened, to close it later. */
  own<T extends Closable>(part: T): T;
  /** Called when a file turns out to be damaged, or the vault's key to be wrong. */
  onFatal(error: unknown): void;
  /** Takes the vault that is found, or an empty one, as the installation's. */
  adoptVault?: boolean;
  /** Gives an embedded vault a thread of its own, which pays off only in a server that may get busy. */
  vaultThread?: boolean;
}

/** Opens the log, the store and the vault, waiting for Kafka and Redis. Only the chosen back end's code is loaded. */
export async function openBackend(options: BackendOptions): Promise<Backend> {
  const { data, env, runtime, signal, own, onFatal } = options;
  const settings = clusterSettingsOf(env);
  const vaultSettings = settings && clusterVaultSettingsOf(env, settings.redis.prefix);
  const count = {
    wanted: countSetting(env, 'PASSDOWN_PARTITIONS', MAX_PARTITIONS),
    usual: USUAL_PARTITIONS[settings ? 'cluster' : 'embedded'],
    maxRecordBytes: layoutSettingsOf(env).max_record_bytes,
  };
  let log: Log;
  let store: Store;
  const servers: Record<string, { trouble: string | undefined }> = {};
  if (settings) {
    const [{ KafkaLog }, { RedisStore }] = await Promise.all([
      import('../bus/kafka/log.ts'),
      import('../bus/redis/store.ts'),
    ]);
    const kafka = (log = own(new KafkaLog(settings.kafka, runtime)));
    servers.Kafka = own(kafka.watch());
    servers.Redis = store = own(
      await retryForever(runtime, 'reach Redis', signal, () => RedisStore.open(settings.redis, runtime)),
    );
  } else {
    const [{ SqliteLog }, { SqliteStore }] = await Promise.all([
      import('../bus/sqlite/log.ts'),
      import('../bus/sqlite/store.ts'),
    ]);
    mkdirSync(data, { recursive: true, mode: 0o700 });
    log = own(new SqliteLog(join(data, 'log.db'), { onDamage: onFatal, now: () => runtime.now() }));
    requireNotDeparted(await readNotes(log), data);
    store = own(SqliteStore.openOrEmpty(join(data, 'store.db'), runtime.logger, onFatal));
  }
  const arrived = async (): Promise<Arrival | undefined> => requireArrived(await readNotes(log));
  const installation = await retryForever(runtime, 'open the log', signal, () =>
    ensureInstalled(log, runtime, { ...count, beforePinning: () => ensureNotesTopic(log).then(arrived) }),
  );
  // Asked again, because a move may have begun meanwhile and written the first record.
  const arrival = await retryForever(runtime, 'open the log', signal, arrived);
  const opening = {
    data,
    env,
    runtime,
    own,
    onFatal,
    installation: installation.id,
    pin: pinIn(log, options.adoptVault),
  };
  const postgres = vaultSettings && (await openClusterVault(vaultSettings, opening));
  const vault = settings ? postgres?.vault : await openEmbeddedVault({ ...opening, vaultThread: options.vaultThread });
  const bus = new Bus(log, store, runtime, installation, vault);
  if (!settings) {
    // The store is saved a moment late, so after a crash reads wait for it to catch up. Otherwise a status could go back.
    for (const partition of bus.partitions) bus.rows.refuseBefore(partition, await log.end(TOPIC.events, partition));
    return { bus, vault };
  }
  const registry =
    settings.registry && new (await import('../bus/kafka/registry.ts')).ConfluentRegistry(settings.registry);
  const requireServers = (): void => {
    const causes = Object.entries(servers).flatMap(([name, { trouble }]) =>
      trouble ? `${name} cannot be reached: ${trouble}` : [],
    );
    if (causes.length > 0) throw new PassdownError('unavailable', causes.join('. '));
  };
  return {
    bus,
    vault,
    vaultWarnings: postgres?.warnings,
    requireServers,
    arrival,
    cluster: { registry, agentTopics: new AgentTopics(bus, registry) },
  };
}
