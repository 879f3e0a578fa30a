// Moves a cluster's leaders, and waits for its replicas.
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs, { type Admin, type ITopicMetadata } from 'kafkajs';
import { kafkaToolsClassPath } from './jars.ts';
import { program, run } from './programs.ts';

const TIMEOUT_MS = 120_000;

async function withAdmin<T>(brokers: string[], work: (admin: Admin) => Promise<T>): Promise<T> {
  const admin = new kafkajs.Kafka({ brokers, connectionTimeout: 5000, logLevel: kafkajs.logLevel.NOTHING }).admin();
  try {
    await admin.connect();
    return await work(admin);
  } finally {
    await admin.disconnect();
  }
}

async function untilEveryPartition(
  brokers: string[],
  what: string,
  holds: (partition: ITopicMetadata['partitions'][number], topic: string) => boolean,
): Promise<void> {
  for (const giveUp = Date.now() + TIMEOUT_MS; Date.now() < giveUp; await sleep(250)) {
    const found = await withAdmin(brokers, (admin) => admin.fetchTopicMetadata()).catch(() => undefined);
    if (found?.topics.every(({ name, partitions }) => partitions.every((partition) => holds(partition, name)))) return;
  }
  throw new Error(`Not every partition is ${what}`);
}

export function untilInSync(brokers: string[]): Promise<void> {
  return untilEveryPartition(brokers, 'in sync', ({ isr, replicas }) => isr.length === replicas.length);
}

/** Resolves once every partition is led by another broker than before. */
export async function moveLeaders(brokers: string[]): Promise<void> {
  await untilInSync(brokers);
  const before = new Map<string, number>();
  await withAdmin(brokers, async (admin) => {
    const topics = (await admin.fetchTopicMetadata()).topics.map(({ name, partitions }) => ({
      topic: name,
      partitionAssignment: partitions.map(({ partitionId, leader, replicas }) => {
        before.set(`${name}/${partitionId}`, leader);
        return { partition: partitionId, replicas: [...replicas.filter((id) => id !== leader), leader] };
      }),
    }));
    await admin.alterPartitionReassignments({ topics });
  });
  // kafkajs cannot call an election.
  await run(await program('java'), [
    ...['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData', '-cp', await kafkaToolsClassPath()],
    ...['org.apache.kafka.tools.LeaderElectionCommand', '--bootstrap-server', brokers.join()],
    ...['--election-type', 'preferred', '--all-topic-partitions'],
  ]);
  const moved = ({ partitionId, leader }, topic: string): boolean => leader !== before.get(`${topic}/${partitionId}`);
  await untilEveryPartition(brokers, 'with a new leader', moved);
}
