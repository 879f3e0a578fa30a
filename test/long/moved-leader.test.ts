import { expect, onTestFinished, test } from 'vitest';
import { createKafka } from '../../bus/kafka/client.ts';
import { Connections, leaderIdOf } from '../../bus/kafka/connection.ts';
import { fetchFrom } from '../../bus/kafka/fetch.ts';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { startKafka } from '../servers/kafka.ts';

// A reader learns that a leader has moved only from this refusal. Without it, it would stay on a copy that is late.
test('a broker that only holds a copy refuses our fetch', { timeout: 400_000 }, async () => {
  const kafka = await startKafka({ brokers: 3 });
  const settings = { brokers: kafka.brokers, prefix: '' };
  const log = new KafkaLog(settings, realRuntime());
  const connection = new Connections(createKafka(settings, true)).open();
  onTestFinished(async () => {
    connection.close();
    await Promise.all([log.close(), kafka.stop()]);
  });
  const topic = { name: 'moved', partitions: 1, retentionMs: null, maxRecordBytes: 2 ** 20 };
  await expect.poll(() => log.ensureTopics([topic])).toMatchObject([{ partitions: 1 }]);
  await expect.poll(() => log.append('moved', 0, [{ value: 'one' }])).toBeGreaterThanOrEqual(0);

  const fetchAt = (pastLeader) =>
    connection.use(['moved'], async (cluster) => {
      const broker = await cluster.findBroker({ nodeId: `${(leaderIdOf(cluster, 'moved', 0) + pastLeader) % 3}` });
      return fetchFrom(broker, [{ topic: 'moved', partition: 0, from: 0, maxBytes: 1000 }], 0);
    });
  expect(String((await fetchAt(0))[0].records[0].value)).toBe('one');
  await expect(fetchAt(1)).rejects.toMatchObject({ type: 'NOT_LEADER_FOR_PARTITION' });
});
