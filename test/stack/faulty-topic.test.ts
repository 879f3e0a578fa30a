// One party's trouble on a real broker and a real registry. test/simulator/faulty-topic.test.ts has the finer points.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import kafkajs from 'kafkajs';
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { createKafka } from '../../bus/kafka/client.ts';
import { Connections, leaderOf } from '../../bus/kafka/connection.ts';
import { fetchFrom } from '../../bus/kafka/fetch.ts';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { encodeBatch, produceTo } from '../../bus/kafka/produce.ts';
import { ConfluentRegistry } from '../../bus/kafka/registry.ts';
import { unframe } from '../../bus/log/framing.ts';
import { requestsTopic } from '../../bus/log/topics.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { jsonSchema } from '../../schemas/json-schema.ts';
import { makeTopics } from '../servers/topics.ts';
import { aRequest } from '../support/requests.ts';
import { Site } from '../support/site.ts';

const POLICY = 'agents: { a: { encoding: json }, b: {}, worker: { capabilities: [work], encoding: json } }';
const cluster = { ...inject('stackEnv'), PASSDOWN_PARTITIONS: '1' };
const brokers = cluster.PASSDOWN_KAFKA_BROKERS.split(',');
const admin = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).admin();
beforeAll(() => admin.connect());
afterAll(() => admin.disconnect());

const work = () => aRequest({ handoff_reason: 'competence_boundary', capability: 'work' });
const warningsOf = async (site) => (await site.get(undefined, '/readyz')).body.warnings ?? [];

function logOf(prefix) {
  const log = new KafkaLog({ brokers, prefix }, realRuntime());
  onTestFinished(() => log.close());
  return log;
}

async function start(options) {
  const site = await Site.start({ policy: POLICY, cluster, names: ['all'], ...options });
  onTestFinished(() => site.stop());
  (await site.agent('worker')).work(() => ({ answer: { choice: 'clear' } }));
  const log = logOf(site.prefix);
  const resultsOfB = async () =>
    (await log.read('agent.b', 0, 0, 2 ** 20)).map(({ value }) => JSON.parse(unframe(value).json).request_id);
  return { site, resultsOfB };
}

/** b's result has to wait, and a's does not. Resolves with the id of b's. */
async function bothAsk(site) {
  const { request_id } = await site.request('b', work());
  await site.until(request_id, 'completed');
  expect(await (await site.agent('a')).handoff(work())).toMatchObject({ choice: 'clear' });
  return request_id;
}

test('a wrong setting on one agent’s topic is named, and holds only its records, through a restart', async () => {
  const limit = (value) => [{ name: 'max.message.bytes', value }];
  const { site, resultsOfB } = await start({
    before: ({ prefix }) =>
      admin.createTopics({
        topics: [{ topic: `${prefix}agent.b`, configEntries: limit('100') }],
        waitForLeaders: false,
      }),
  });
  const id = await bothAsk(site);
  const cause = `${site.prefix}agent.b has max.message.bytes=100 and needs 16777216. Change it with kafka-configs.sh`;
  expect(await warningsOf(site)).toEqual([expect.stringContaining(cause)]);
  expect(site.logs()).toContain(cause);
  expect((await site.get(undefined, '/metrics')).body).toContain('passdown_topic_faulty{topic="agent.b"} 1');
  expect((await site.cli('admin', ['doctor'])).stdout).toMatch(new RegExp(`FAIL topics .*${cause}`));

  await site.restart();
  expect(await resultsOfB()).toEqual([]);
  const topic = { type: kafkajs.ConfigResourceTypes.TOPIC, name: `${site.prefix}agent.b` };
  await admin.alterConfigs({ resources: [{ ...topic, configEntries: limit('16777216') }] });
  await expect.poll(resultsOfB).toContain(id);
  await expect.poll(() => warningsOf(site)).toEqual([]);
});

test('with a vault, the reply to a read waits without its contents, and arrives with them', async () => {
  const limit = (value) => [{ name: 'max.message.bytes', value }];
  const before = ({ prefix }) =>
    admin.createTopics({
      topics: [{ topic: `${prefix}agent.a`, configEntries: limit('100') }],
      waitForLeaders: false,
    });
  const site = await Site.start({ policy: `${POLICY}\nvault: {}`, cluster, names: ['all'], before });
  onTestFinished(() => site.stop());
  const log = logOf(site.prefix);
  const textOf = async (topic) => (await log.read(topic, 0, 0, 2 ** 20)).map(({ value }) => value).join();
  const { request_id } = await site.request('a', { ...work(), title: 'Private words' });
  const read = { type: 'handoff.get', command_id: 'the-read', request_id };
  await log.append('requests.a', 0, [{ value: JSON.stringify(read) }]);

  await expect.poll(() => textOf('undelivered')).toContain('the-read');
  expect(await textOf('undelivered')).not.toContain('Private words');
  const topic = { type: kafkajs.ConfigResourceTypes.TOPIC, name: `${site.prefix}agent.a` };
  await admin.alterConfigs({ resources: [{ ...topic, configEntries: limit('16777216') }] });
  await expect.poll(() => textOf('agent.a')).toContain('Private words');
});

test('a registry that is silent at the start holds only the records that it frames', async () => {
  const real = new URL(cluster.PASSDOWN_SCHEMA_REGISTRY_URL);
  const sockets = [];
  let silent = true;
  const proxy = createServer((client) => {
    const both = silent ? [client] : [client, connect(Number(real.port), real.hostname)];
    for (const socket of both) sockets.push(socket.on('error', () => {}));
    if (!silent) client.pipe(both[1]).pipe(client);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => (proxy.close(), sockets.forEach((socket) => socket.destroy())));
  const url = Object.assign(new URL(real), { port: proxy.address().port }).href;

  const { site, resultsOfB } = await start({ env: { PASSDOWN_SCHEMA_REGISTRY_URL: url } });
  const id = await bothAsk(site);
  await expect
    .poll(() => warningsOf(site))
    .toContainEqual(expect.stringMatching(/^agent\.b: .*registry cannot be used/));
  expect(await resultsOfB()).toEqual([]);
  silent = false;
  await expect.poll(resultsOfB).toContain(id);
  await expect.poll(() => warningsOf(site)).toEqual([]);
});

test('a new subject gets BACKWARD, and one that an operator set to NONE keeps it', async () => {
  const [url, prefix] = [cluster.PASSDOWN_SCHEMA_REGISTRY_URL, `rule-${Date.now()}.`];
  const register = () => new ConfluentRegistry({ url, prefix }).register('one', jsonSchema('agent-record'));
  const config = async (init) => (await fetch(`${url}/config/${prefix}one-value`, init)).json();
  const id = await register();
  expect(await config()).toMatchObject({ compatibilityLevel: 'BACKWARD' });
  const headers = { 'content-type': 'application/vnd.schemaregistry.v1+json' };
  await config({ method: 'PUT', headers, body: JSON.stringify({ compatibility: 'NONE' }) });
  expect(await register()).toBe(id);
  expect(await config()).toMatchObject({ compatibilityLevel: 'NONE' });
});

test('every version of Produce and Fetch that we speak works, and a missing one is named', async () => {
  const prefix = `versions-${Date.now()}.`;
  await makeTopics(logOf(prefix), [requestsTopic('one', 1)]);
  const place = { topic: `${prefix}one`, partition: 0 };
  const connection = new Connections(createKafka({ brokers }, true)).open();
  onTestFinished(() => connection.close());
  /** The broker is real. Only what it says that it offers is changed. */
  const offering = (apiKey, minVersion, maxVersion, request) =>
    connection.use([place.topic], async (kafka) => {
      const broker = await leaderOf(kafka, place.topic, 0);
      broker.versions = { ...broker.versions, [apiKey]: { minVersion, maxVersion } };
      return request(broker);
    });
  const values = ['3', '4', '5', '6', '7'];
  const produce = (value) => (broker) => produceTo(broker, [{ ...place, batch: encodeBatch([{ value }], Date.now()) }]);
  const fetchAll = (broker) => fetchFrom(broker, [{ ...place, from: 0, maxBytes: 10_000 }], 0);
  for (const [offset, value] of values.entries())
    expect(await offering(0, 0, Number(value), produce(value))).toMatchObject([{ offset }]);
  for (let version = 4; version <= 10; version++)
    expect((await offering(1, 0, version, fetchAll))[0].records.map(({ value }) => String(value))).toEqual(values);
  await expect(offering(0, 9, 13, produce('x'))).rejects.toThrow('3 to 7 of Produce, and the broker offers 9 to 13');
  await expect(offering(1, 0, 3, fetchAll)).rejects.toThrow('4 to 10 of Fetch, and the broker offers 0 to 3');
});
