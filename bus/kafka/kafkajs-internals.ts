// All that reaches into the private modules and members of kafkajs 2.2.4. Check this file before changing that version.
// It changes only objects that we created, never a prototype: the user's program may share this copy of kafkajs.
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import type { Broker, Cluster, Consumer, ConsumerConfig, Kafka } from 'kafkajs';

export interface Api {
  apiKey: number;
  apiVersion: number;
  apiName: string;
}

interface BrokerConnection {
  connect(): Promise<unknown>;
  socket?: Socket;
  clientId: string;
  sasl?: object;
  isAuthenticated(): boolean;
  authenticate(): Promise<void>;
  failIfNotConnected(): void;
  nextCorrelationId(): number;
  requestQueue: {
    pending: unknown[];
    scheduleCheckPendingRequests(): void;
    push(request: { entry: object; expectResponse: boolean; sendRequest(): void }): void;
    maybeThrottle(ms: number): void;
  };
}

interface ConnectionPool {
  send<T>(call: object): Promise<T>;
  getConnectionByRequest(call: { request: Api }): Promise<BrokerConnection>;
}

type CreateCluster = (options: object) => Cluster & {
  connectionPoolBuilder: { build(address?: object): Promise<{ pool: BrokerConnection[] }> };
};

const SEVER = Symbol('sever');
const require = createRequire(import.meta.url);

export const { createErrorFromCode } = require('kafkajs/src/protocol/error') as {
  createErrorFromCode(code: number): Error & { type: string };
};
const { requests } = require('kafkajs/src/protocol/requests') as { requests: Record<string, unknown> };
const API_KEYS = require('kafkajs/src/protocol/requests/apiKeys') as Record<string, number>;

const connectionsOf = (broker: Broker): ConnectionPool =>
  (broker as unknown as { connectionPool: ConnectionPool }).connectionPool;

/**
 * Sends one request, with no retry. It goes straight to the connection's queue, because the layers above that copy
 * a body three times. `decode` also says for how long the broker's quota asks the connection to pause.
 */
export async function exchange<T>(
  broker: Broker,
  api: Api,
  body: Buffer[],
  decode: (bytes: Buffer) => { answer: T; throttleMs: number },
): Promise<T> {
  const connection = await connectionsOf(broker).getConnectionByRequest({ request: api });
  if (connection.sasl && !connection.isAuthenticated()) await connection.authenticate();
  connection.failIfNotConnected();
  const { clientId, requestQueue } = connection;
  const correlationId = connection.nextCorrelationId();
  const header = Buffer.allocUnsafe(14 + Buffer.byteLength(clientId));
  const request = Buffer.concat([header, ...body]);
  request.writeInt32BE(request.length - 4);
  request.writeInt16BE(api.apiKey, 4);
  request.writeInt16BE(api.apiVersion, 6);
  request.writeInt32BE(correlationId, 8);
  request.writeInt16BE(request.write(clientId, 14), 12);
  const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) => {
    const entry = { correlationId, resolve, reject, ...api };
    requestQueue.push({ entry, expectResponse: true, sendRequest: () => connection.socket?.write(request) });
  });
  const { answer, throttleMs } = decode(payload);
  requestQueue.maybeThrottle(throttleMs);
  return answer;
}

/**
 * Sends one of kafkajs's own requests, and gives the answer for every topic in it. kafkajs would throw the first
 * topic's error, and drop the broker's reason.
 */
export function sendForAll<T>(
  broker: Broker,
  api: 'CreateTopics' | 'DescribeConfigs' | 'Metadata',
  fields: object,
): Promise<T> {
  type Call = { request: object; response: { decode(bytes: Buffer): unknown } };
  const untyped = broker as unknown as { lookupRequest(key?: number, api?: unknown): (fields: object) => Call };
  const { request, response } = untyped.lookupRequest(API_KEYS[api], requests[api])(fields);
  return connectionsOf(broker).send({ request, response: { ...response, parse: (decoded: unknown) => decoded } });
}

/** By API key, the versions that a connected broker speaks. */
export function versionsOf(broker: Broker): Record<number, { minVersion: number; maxVersion: number } | undefined> {
  return (broker as unknown as { versions: ReturnType<typeof versionsOf> }).versions;
}

interface BrokerPool {
  findConnectedBroker(): Promise<Broker>;
  metadata?: { topicMetadata: { topic: string; partitionMetadata: { partitionId: number; leader: number }[] }[] };
}

const poolOf = (cluster: Cluster): BrokerPool => (cluster as unknown as { brokerPool: BrokerPool }).brokerPool;

/** It needs no metadata, so a faulty topic cannot get in its way. */
export function anyBroker(cluster: Cluster): Promise<Broker> {
  return poolOf(cluster).findConnectedBroker();
}

/** The leader of every known partition, by `topic/partition`. kafkajs searches its whole list for each one. */
export function leaderIdsOf(cluster: Cluster): Map<string, number> {
  const leaders = new Map<string, number>();
  for (const { topic, partitionMetadata } of poolOf(cluster).metadata?.topicMetadata ?? [])
    for (const { partitionId, leader } of partitionMetadata) leaders.set(`${topic}/${partitionId}`, leader);
  return leaders;
}

/** The offset at a timestamp, where -2 means the partition's start and -1 its end. */
export async function listOffset(broker: Broker, topic: string, partition: number, timestamp: number): Promise<number> {
  const untyped = broker as unknown as {
    listOffsets(request: object): Promise<{ responses: [{ partitions: [{ offset: string }] }] }>;
  };
  const { responses } = await untyped.listOffsets({
    isolationLevel: 0,
    topics: [{ topic, partitions: [{ partition, timestamp }] }],
  });
  return Number(responses[0].partitions[0].offset);
}

/** A client makes the cluster of each producer, consumer and admin with a function that it keeps under a symbol. */
function clusterFactoryOf(kafka: Kafka): { key: symbol; create: CreateCluster } {
  const key = Object.getOwnPropertySymbols(kafka).find(
    ({ description }) => description === 'private:Kafka:createCluster',
  );
  if (!key) throw new Error('Passdown needs kafkajs 2.2.4, and another version is installed in its place');
  return { key, create: Reflect.get(kafka, key) as CreateCluster };
}

/** Connections to the brokers and their metadata, with no producer or consumer on top. */
export function newCluster(kafka: Kafka): Cluster {
  return clusterFactoryOf(kafka).create({ allowAutoTopicCreation: false, metadataMaxAge: 60_000 });
}

/** A consumer, and the cluster that holds its connections. */
export function newConsumer(kafka: Kafka, config: ConsumerConfig): { consumer: Consumer; cluster: Cluster } {
  const { key, create } = clusterFactoryOf(kafka);
  let cluster!: Cluster;
  Reflect.set(kafka, key, (options: object) => (cluster = create(options)));
  try {
    return { consumer: kafka.consumer(config), cluster };
  } finally {
    Reflect.set(kafka, key, create);
  }
}

/**
 * Closes a cluster's sockets at once and for good, and fails what waits on them. `disconnect` first waits for every
 * answer, which on a silent socket is for ever.
 */
export function sever(cluster: Cluster): void {
  (Reflect.get(cluster, SEVER) as () => void)();
}

/** The cheapest request there is, to the broker that the cluster first connected to. */
export function askSeed(cluster: Cluster): Promise<unknown> {
  return (cluster as unknown as { brokerPool: { seedBroker: Broker } }).brokerPool.seedBroker.apiVersions();
}

/** Without this, requests that find a connection down each open a socket, and all but the last stay open for ever. */
function shareConnectAttempts(connection: BrokerConnection, severed: AbortSignal): void {
  const connect = connection.connect.bind(connection);
  let attempt: Promise<unknown> | undefined;
  connection.connect = async () => {
    severed.throwIfAborted();
    return (attempt ??= connect().finally(() => (attempt = undefined)));
  };
}

/** Without this, an idle connection arms a 1 ms timer for ever (kafkajs issue 1556). */
function stopIdleTimer({ requestQueue: queue }: BrokerConnection): void {
  const schedule = queue.scheduleCheckPendingRequests.bind(queue);
  queue.scheduleCheckPendingRequests = () => {
    if (queue.pending.length > 0) schedule();
  };
}

/** Applies the fixes to every connection that this client opens, and to no other client's. */
export function fixConnections(kafka: Kafka): void {
  const { key, create } = clusterFactoryOf(kafka);
  const createFixed: CreateCluster = (options) => {
    const cluster = create(options);
    const { build } = cluster.connectionPoolBuilder;
    const connections: BrokerConnection[] = [];
    const severed = new AbortController();
    Reflect.set(cluster, SEVER, () => {
      const reason = Object.assign(new Error('the connection was given up'), { retriable: false });
      severed.abort(reason);
      for (const { socket } of connections) socket?.destroy(reason);
    });
    cluster.connectionPoolBuilder.build = async (address) => {
      const built = await build(address);
      for (const connection of built.pool) {
        connections.push(connection);
        shareConnectAttempts(connection, severed.signal);
        stopIdleTimer(connection);
      }
      return built;
    };
    return cluster;
  };
  Reflect.set(kafka, key, createFixed);
}
