// The cluster that the settings name, opened for a move. Unlike a service's start, opening it writes nothing.
import { createKafka } from '../../bus/kafka/client.ts';
import { Connections } from '../../bus/kafka/connection.ts';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { survey } from '../../bus/kafka/survey.ts';
import { PERMANENT_TOPICS, TOPIC, topicsOf } from '../../bus/log/topics.ts';
import type { Target } from '../../bus/migration/move.ts';
import type { Closable } from '../../bus/ports.ts';
import { PostgresConnection } from '../../bus/postgres/connection.ts';
import { PostgresVault } from '../../bus/postgres/vault.ts';
import { RedisStore } from '../../bus/redis/store.ts';
import { Fatal, type Runtime } from '../../bus/runtime.ts';
import { badSetting, type Environment } from '../../bus/settings.ts';
import type { Installation } from '../../schemas/commands.ts';
import { MIN_RECORD_BYTES, recordLimitOf } from '../../schemas/limits.ts';
import { layoutSettingsOf, type ClusterSettings } from '../settings.ts';
import { postgresSettingsOf } from '../vault.ts';

function unreachable(server: string): (error: Error) => never {
  return (error) => {
    throw error instanceof Fatal ? error : new Error(`${server} cannot be reached: ${error.message}`);
  };
}

export async function openCluster(
  { kafka, redis }: ClusterSettings,
  env: Environment,
  runtime: Runtime,
  own: <T extends Closable>(part: T) => T,
): Promise<Target> {
  const postgres = postgresSettingsOf(env, redis.prefix);
  const log = own(new KafkaLog(kafka, runtime));
  await log.partitionsOf(TOPIC.commands).catch(unreachable('Kafka'));
  return {
    name: `the topics ${redis.prefix}* on ${kafka.brokers.join()}`,
    log,
    store: own(await RedisStore.open(redis, runtime).catch(unreachable('Redis'))),
    vault: postgres && own(new PostgresVault(new PostgresConnection(postgres, runtime), postgres.schema)),
  };
}

/** The partition count and the record limit are pinned in the log, so the cluster must have the folder's. */
export function requireSameLayout(installation: Installation, env: Environment): void {
  const [asked, limit] = [layoutSettingsOf(env), recordLimitOf(installation)];
  if (env.PASSDOWN_PARTITIONS && asked.partitions !== installation.partitions) {
    throw badSetting(
      'PASSDOWN_PARTITIONS',
      `must be ${installation.partitions} or unset: the installation was made with that count, and a move cannot change it`,
    );
  }
  if (recordLimitOf(asked) < limit) {
    throw badSetting(
      'PASSDOWN_KAFKA_MAX_RECORD_BYTES',
      `is under the ${limit} bytes that the installation was made with, and a move cannot change that limit`,
    );
  }
}

/** Throws unless the brokers have the installation's topics, or would make them. Resolves with their record limit. */
export async function requireRoom(
  { kafka }: ClusterSettings,
  log: Target['log'],
  installation: Installation,
): Promise<number> {
  const needed = recordLimitOf(installation);
  for (const topic of PERMANENT_TOPICS) {
    const found = (await log.partitionsOf(topic)) ?? installation.partitions;
    if (found === installation.partitions) continue;
    throw new Fatal(
      `The topic ${kafka.prefix}${topic} has ${found} partition(s), and the installation has ${installation.partitions}. ` +
        'Delete the topic, or make it again with that count',
    );
  }
  const connection = new Connections(createKafka(kafka, true)).open();
  try {
    const specs = topicsOf(installation, []);
    const permanent = specs.filter(({ name }) => PERMANENT_TOPICS.includes(name));
    const lenient = permanent.map((spec) => ({ ...spec, leastRecordBytes: MIN_RECORD_BYTES }));
    const { limits } = await survey(connection, kafka, lenient);
    const limit = limits.length > 0 ? Math.min(...limits) : needed;
    if (limit < needed) {
      throw new Fatal(
        `The installation was made for records of ${needed} bytes, and Kafka takes ${limit}. ` +
          'A move cannot change that limit: raise max.message.bytes, or choose other brokers',
      );
    }
    const { faults } = await survey(connection, kafka, specs);
    if (faults.length > 0) throw new Fatal(faults.join('. '));
    return limit;
  } finally {
    connection.close();
  }
}
