import type { TopicSpec } from '../ports.ts';
import { inspectTopics, refusedTopic, usualReplication } from './admin.ts';
import type { KafkaSettings } from './client.ts';
import type { Connection } from './connection.ts';
import { createTopics } from './create-topics.ts';
import { DEFAULT_PREFIX } from './log.ts';

/** What is in the way of these topics. It changes nothing: the broker only says whether it would make a missing one. */
export async function survey(
  connection: Connection,
  { prefix = DEFAULT_PREFIX, replication }: KafkaSettings,
  specs: TopicSpec[],
): Promise<{ faults: string[]; missing: number; unreported: string[]; limits: number[] }> {
  const named = specs.map((spec) => ({ ...spec, name: prefix + spec.name }));
  const { topics, brokers } = await inspectTopics(connection, named);
  const missing = named.filter((_, index) => topics[index]?.missing);
  const offered = await createTopics(connection, missing, {
    replication: replication ?? usualReplication(brokers),
    validateOnly: true,
  });
  return {
    faults: [
      ...topics.flatMap(({ fault, missing }) => (fault && !missing ? fault : [])),
      ...[...offered].flatMap(([name, { refusal }]) => (refusal ? refusedTopic(name, refusal) : [])),
    ],
    missing: missing.length,
    unreported: [...new Set(topics.flatMap(({ unreported = [] }) => unreported))],
    limits: [...topics, ...offered.values()].flatMap(({ maxRecordBytes }) => maxRecordBytes ?? []),
  };
}
