// What an agent's own Kafka client can send, to a server with a 512 MB heap.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import kafkajs from 'kafkajs';
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { program } from '../servers/programs.ts';
import { COSTLY_REQUESTS, SMALL_HEAP, withContext } from '../support/bad-input.ts';
import { recordsOf } from '../support/kcat.ts';
import { aRequest } from '../support/requests.ts';
import { run, Site } from '../support/site.ts';

const POLICY = `
agents:
  a: { encoding: json }
  hasty: { encoding: json, limits: { requests_per_minute: 1 } }
  full: { encoding: json, limits: { open_handoffs: 1 } }
humans: { ann: { roles: [review] } }
fallback: { role: review }
`;
const cluster = inject('stackEnv');
const brokers = cluster.PASSDOWN_KAFKA_BROKERS.split(',');
const kafka = new kafkajs.Kafka({ brokers, connectionTimeout: 10_000, logLevel: kafkajs.logLevel.NOTHING });
const newProducer = (options = {}) =>
  kafka.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner, ...options });
const producer = newProducer();
const compression = kafkajs.CompressionTypes.GZIP;
let site;

beforeAll(async () => {
  site = await Site.start({
    policy: POLICY,
    cluster,
    names: ['all'],
    env: { ...SMALL_HEAP, PASSDOWN_PARTITIONS: '1' },
  });
  await producer.connect();
});
afterAll(() => Promise.all([producer.disconnect(), site?.stop()]));

const envelope = (command_id) => ({ type: 'handoff.request', command_id });
const request = (id, fields = {}) => ({ value: JSON.stringify({ ...envelope(id), ...fields, ...aRequest() }) });
const topicOf = (agent) => `${site.prefix}requests${agent && `.${agent}`}`;
const write = (messages, options = {}, agent = 'a') => producer.send({ topic: topicOf(agent), messages, ...options });
const replies = (agent = 'a') => recordsOf(site, `agent.${agent}`);
const letters = async (...args) => JSON.parse((await site.cli('admin', ['dead-letters', ...args, '--json'])).stdout);

async function replyTo(id, agent = 'a') {
  const find = async () => (await replies(agent)).find(({ in_reply_to }) => in_reply_to === id);
  await expect.poll(find).toBeDefined();
  return find();
}

/** Returns the codes of the refusals that `send` led to, once the record behind it has been served. */
async function refusalsAfter(id, send) {
  const before = (await replies()).length;
  await send();
  await write([request(`after ${id}`)]);
  expect((await replyTo(`after ${id}`)).type).toBe('handoff.accepted');
  return (await replies()).slice(before).flatMap(({ error }) => error?.code ?? []);
}

test.each(COSTLY_REQUESTS)('%s: refused, and the next record is served', async (name, bytes, code) => {
  const send = () => write([{ value: bytes(envelope(name)) }], { compression });
  expect(await refusalsAfter(name, send)).toEqual([code]);
});

test.each(['gzip', 'snappy', 'lz4', 'zstd'])('a %s batch that unpacks to 48 MiB is refused', async (codec) => {
  const args = ['-P', '-b', brokers.join(), '-t', topicOf('a'), '-z', codec, '-X', 'message.max.bytes=60000000'];
  const file = join(site.folder, 'bulk');
  writeFileSync(file, Buffer.alloc(48 * 2 ** 20, 'x'));
  const send = async () => expect(await run(await program('kcat'), [...args, file])).toMatchObject({ code: 0 });
  expect(await refusalsAfter(codec, send)).toEqual(['too_large']);
});

test('a backlog of ten batches that unpack to 15 MiB each is read a batch at a time', async () => {
  const value = withContext(`"facts":{"a":"${'x'.repeat(15 * 2 ** 20)}"}`, envelope('bulk'));
  const send = async () => {
    await site.processes.all.close();
    for (let count = 0; count < 10; count++) await write([{ value }], { compression });
    const log = new KafkaLog({ brokers, prefix: site.prefix }, realRuntime());
    onTestFinished(() => log.close());
    expect(await log.read('requests.a', 0, (await log.end('requests.a', 0)) - 10, 2 ** 20)).toHaveLength(1);
    await site.start('all');
  };
  expect(await refusalsAfter('backlog', send)).toEqual(Array(10).fill('too_large'));
});

test('a record with 50,000 headers is served', async () => {
  const headers = Object.fromEntries(Array.from({ length: 50_000 }, (_, index) => [`h${index}`, '']));
  await write([{ ...request('headers'), headers }]);
  expect((await replyTo('headers')).type).toBe('handoff.accepted');
});

test('aborted records are left out, also when transactions interleave', async () => {
  async function begin(id) {
    const own = newProducer({ transactionalId: `${site.prefix}${id}`, idempotent: true });
    onTestFinished(() => own.disconnect());
    await own.connect();
    const transaction = await own.transaction();
    await transaction.send({ topic: topicOf(''), messages: [request(`tx ${id}`, { source_agent: 'a' })] });
    return { own, transaction };
  }
  const [outer, kept, inner] = [await begin('outer'), await begin('kept'), await begin('inner')];
  await inner.transaction.abort();
  await kept.transaction.commit();
  await outer.transaction.abort();
  const second = await outer.own.transaction();
  await second.send({ topic: topicOf(''), messages: [request('tx second', { source_agent: 'a' })] });
  await second.commit();
  await replyTo('tx second');
  const ids = (await replies()).map(({ in_reply_to }) => in_reply_to).filter((id) => id?.startsWith('tx '));
  expect(ids).toEqual(['tx kept', 'tx second']);
});

test.each([
  ['hasty', 'rate_limited'],
  ['full', 'too_many_open'],
])('%s is told on its topic that it is over a limit', async (agent, code) => {
  await write([request('first'), request('second')], {}, agent);
  expect((await replyTo('first', agent)).type).toBe('handoff.accepted');
  const { error } = await replyTo('second', agent);
  expect(error).toMatchObject({ code, retryable: true, retry_after_seconds: expect.any(Number) });
});

test('dead letters are listed, and sent again once the cause is mended', async () => {
  await write(
    ['one', 'two'].map((id) => request(id, { source_agent: 'late' })),
    {},
    '',
  );
  await expect.poll(async () => (await letters('--code', 'unknown_agent')).total).toBe(2);
  const [first] = (await letters('list', '--code', 'unknown_agent', '--since', '1h')).dead_letters;
  expect(first).toMatchObject({ id: `requests/0/${first.offset}`, code: 'unknown_agent' });
  expect(await letters('--agent', 'a', '--limit', '1')).toMatchObject({ dead_letters: [{ code: 'too_large' }] });

  writeFileSync(site.policyFile, POLICY.replace('agents:', 'agents:\n  late: { encoding: json }'));
  expect(await site.cli('admin', ['policy', 'apply', site.policyFile])).toMatchObject({ code: 0 });
  expect(await letters('resend', first.id, 'requests/0/999')).toEqual({
    resent: 1,
    skipped: [{ id: 'requests/0/999', why: 'there is no such dead letter' }],
  });
  expect(await letters('resend', '--code', 'unknown_agent')).toEqual({ resent: 2, skipped: [] });
  await expect.poll(async () => (await site.get('agent:late', '/v1/handoffs')).body.handoffs).toHaveLength(2);
  expect((await replyTo('two', 'late')).type).toBe('handoff.accepted');
  expect(await site.cli('admin', ['dead-letters', 'resend'])).toMatchObject({ code: 2 });
});
