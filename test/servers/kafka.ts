import { randomBytes } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { kafkaClassPath } from './jars.ts';
import { hostedSettings, kafkaSecurity, LOGGING, nodeSettings, writeProperties } from './kafka-settings.ts';
import type { KafkaNode, KafkaSecurity } from './kafka-settings.ts';
import { freePort } from './ports.ts';
import { program, run } from './programs.ts';
import { allOrNone, serverFolder, startServer, type ServerProcess } from './server-process.ts';

export interface KafkaOptions {
  brokers?: 1 | 3;
  /** Adds listeners for SASL (PLAIN and both SCRAMs) and client certificates, and ACLs. Plaintext may do anything. */
  secure?: boolean;
  /** With `secure`, the users that ACLs do not bind. Defaults to `passdown`. */
  superUsers?: string[];
  /** Gives the port of a proxy through which the other nodes reach this port of node `id`. */
  peerPortOf?: (id: number, port: number) => Promise<number>;
  /** With `secure`: the login is OAUTHBEARER alone, and new topics are held to the limits in HostedPolicy.java. */
  hosted?: boolean;
}

export interface KafkaCluster {
  brokers: string[];
  /** `nodes[i]` serves `brokers[i]` and has the node id `i`. */
  nodes: ServerProcess[];
  dataFolders: string[];
  secure?: { brokers: string[]; mutualBrokers: string[] } & Pick<KafkaSecurity, 'caFile' | 'keyFile' | 'users'>;
  stop(): Promise<void>;
}

/** Starts Apache Kafka on loopback, each node both broker and controller. Resolves once every broker serves. */
export function startKafka(options: KafkaOptions & { secure: true }): Promise<Required<KafkaCluster>>;
export function startKafka(options?: KafkaOptions): Promise<KafkaCluster>;
export async function startKafka(options: KafkaOptions = {}): Promise<KafkaCluster> {
  const { brokers = 1, secure = false, hosted = false, superUsers = ['passdown'] } = options;
  const [java, jars] = await Promise.all([program('java'), kafkaClassPath()]);
  const cluster: KafkaNode[] = [];
  for (let id = 0; id < brokers; id++) {
    const securePorts = secure && { securePort: await freePort(), mutualPort: await freePort() };
    cluster.push({ id, port: await freePort(), controllerPort: await freePort(), ...securePorts });
  }

  const { peerPortOf } = options;
  for (const node of cluster) {
    if (!peerPortOf) break;
    const port = await freePort();
    const [proxyPort, controllerProxyPort] = [
      await peerPortOf(node.id, port),
      await peerPortOf(node.id, node.controllerPort),
    ];
    node.peers = { port, proxyPort, controllerProxyPort };
  }

  const root = await serverFolder('kafka');
  const security = secure ? await kafkaSecurity(root, superUsers) : undefined;
  if (security && hosted) Object.assign(security.settings, await hostedSettings(root, jars));
  const classPath = [jars, root].join(delimiter);
  const clusterId = randomBytes(16).toString('base64url');
  const logging = join(root, 'log4j2.properties');
  await writeProperties(logging, LOGGING);
  const jvm = ['-Xms128m', '-Xmx512m', '-XX:-UsePerfData', `-Dlog4j2.configurationFile=${logging}`, '-cp', classPath];

  const light = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
  // A lone broker keeps the full compiler and Kafka's usual collector, because benchmarks run against it. Three are
  // for faults, and after each start their compilers would take the cores from the services.
  const tuning = brokers === 1 ? ['-XX:+UseG1GC', '-XX:MaxGCPauseMillis=20'] : light;

  async function startNode(node: KafkaNode): Promise<ServerProcess> {
    const folder = join(root, `node-${node.id}`);
    const config = join(folder, 'server.properties');
    await mkdir(folder);
    await writeProperties(config, { ...nodeSettings(node, cluster, join(folder, 'data')), ...security?.settings });
    // The `=` matters: an id may begin with a dash.
    const format = ['format', `--cluster-id=${clusterId}`, '--config', config, ...(security?.formatArgs ?? [])];
    await run(java, [...jvm, ...light, 'kafka.tools.StorageTool', ...format]);
    return startServer({
      name: `Kafka node ${node.id}`,
      path: java,
      // Native codecs are unpacked into the temporary folder, where a killed JVM would leave them.
      args: [...jvm, ...tuning, `-Djava.io.tmpdir=${folder}`, 'kafka.Kafka', config],
      folder,
      ready: /Kafka Server started/,
    });
  }

  const removeRoot = (): Promise<void> => rm(root, { recursive: true, force: true });
  const nodes = await allOrNone(cluster.map(startNode)).catch(async (error: unknown) => {
    await removeRoot();
    throw error;
  });
  return {
    brokers: cluster.map(({ port }) => `127.0.0.1:${port}`),
    nodes,
    dataFolders: cluster.map(({ id }) => join(root, `node-${id}`, 'data')),
    secure: security && {
      brokers: cluster.map(({ securePort }) => `127.0.0.1:${securePort}`),
      mutualBrokers: cluster.map(({ mutualPort }) => `127.0.0.1:${mutualPort}`),
      caFile: security.caFile,
      keyFile: security.keyFile,
      users: security.users,
    },
    async stop() {
      await Promise.all(nodes.map((node) => node.stop()));
      await removeRoot();
    },
  };
}
