// What `doctor` asks of Kafka's topics. It changes nothing: the broker only says whether it would make a topic.
import { createKafka } from '../../bus/kafka/client.ts';
import { Connections, type Connection } from '../../bus/kafka/connection.ts';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { survey } from '../../bus/kafka/survey.ts';
import { readInstallation } from '../../bus/log/installation.ts';
import { PERMANENT_TOPICS, TOPIC, topicsOf, type Layout } from '../../bus/log/topics.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { checkPolicy } from '../../core/policy/parse.ts';
import { handoffLimitOf, MIN_RECORD_BYTES, recordLimitOf, sizeText } from '../../schemas/limits.ts';
import { layoutSettingsOf, type ClusterSettings } from '../../server/settings.ts';
import { readUserFile } from '../files.ts';

const FAULTS_SHOWN = 5;

/** None if the policy cannot be read, which is another check's to report. */
function agentsIn(policyFile: string): string[] {
  try {
    const checked = checkPolicy(readUserFile(policyFile));
    return 'policy' in checked ? Object.keys(checked.policy.agents) : [];
  } catch {
    return [];
  }
}

/** The layout that is pinned, or else the one that the first start would pin. */
async function layoutOf(log: KafkaLog, connection: Connection, { kafka }: ClusterSettings): Promise<Layout> {
  const partitions = await log.partitionsOf(TOPIC.commands);
  const installation = partitions && (await readInstallation(log));
  if (installation) return installation;
  const asked = layoutSettingsOf(process.env);
  const permanent = topicsOf(asked, []).filter(({ name }) => PERMANENT_TOPICS.includes(name));
  const lenient = permanent.map((spec) => ({ ...spec, leastRecordBytes: MIN_RECORD_BYTES }));
  const lowest = Math.min(recordLimitOf(asked), ...(await survey(connection, kafka, lenient)).limits);
  return { partitions: partitions ?? asked.partitions, max_record_bytes: Math.max(lowest, MIN_RECORD_BYTES) };
}

/** Resolves with the limits that follow from the broker's, or rejects with what is in the way. */
export async function checkTopics(settings: ClusterSettings, policyFile: string): Promise<string> {
  const log = new KafkaLog(settings.kafka, realRuntime());
  const connection = new Connections(createKafka(settings.kafka, true)).open();
  try {
    const layout = await layoutOf(log, connection, settings);
    const specs = topicsOf(layout, agentsIn(policyFile));
    const { faults, missing, unreported } = await survey(connection, settings.kafka, specs);
    const more = faults.length > FAULTS_SHOWN ? [`${faults.length - FAULTS_SHOWN} more topics have faults`] : [];
    if (faults.length > 0) throw new Error([...faults.slice(0, FAULTS_SHOWN), ...more].join('. '));
    return [
      `${specs.length - missing} in order, ${missing} to be made`,
      `a record may hold ${sizeText(recordLimitOf(layout))}, so a handoff ${sizeText(handoffLimitOf(layout))}`,
      ...(unreported.length > 0
        ? [`not checked, since the broker does not report them: ${unreported.join(', ')}`]
        : []),
    ].join('; ');
  } finally {
    connection.close();
    await log.close();
  }
}
