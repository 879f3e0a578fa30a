// kafkajs's consumer cannot read from a given offset without joining a group, and its producer retries in ways that
// lose or repeat records. So we speak to brokers through its `Cluster`.
import type { Broker, Cluster, Kafka } from 'kafkajs';
import { Fatal } from '../runtime.ts';
import { errorTypeOf } from './client.ts';
import { newCluster, sever } from './kafkajs-internals.ts';

const TIMEOUT_MS = 6000;
/** The pauses between attempts to connect. The last is for a network that heals meanwhile. */
const NEXT_SEED_AFTER_MS = [750, 750, 2250];

/** A frozen broker accepts a connection and says nothing, so the next seed is tried beside it. The first one wins. */
async function connectCluster(kafka: Kafka, dropped: AbortSignal): Promise<Cluster> {
  const tried: Cluster[] = [];
  let timer: NodeJS.Timeout | undefined;
  const keepOnly = (winner?: Cluster): void => {
    clearTimeout(timer);
    for (const cluster of tried) if (cluster !== winner) sever(cluster);
  };
  dropped.addEventListener('abort', () => keepOnly());
  const winner = await new Promise<Cluster>((resolve, reject) => {
    const attempt = (): void => {
      const pauseMs = NEXT_SEED_AFTER_MS[tried.length];
      if (pauseMs) timer = setTimeout(attempt, pauseMs).unref();
      const cluster = newCluster(kafka);
      tried.push(cluster);
      cluster.connect().then(() => resolve(cluster), reject);
    };
    attempt();
  });
  keepOnly(winner);
  return winner;
}

/** A refusal that only an operator can mend. */
export function refusedByBroker(error: unknown): Fatal | undefined {
  if (error instanceof Fatal) return error;
  const type = errorTypeOf(error) ?? '';
  const { message } = error as Error;
  const lasting =
    /AUTHORIZATION_FAILED|AUTHENTICATION_FAILED|UNSUPPORTED_SASL|INVALID_(REPLICATION|CONFIG|TOPIC)|POLICY_VIOLATION/;
  return lasting.test(type) || /certificate/.test(message)
    ? new Fatal(`Kafka: ${message} (${type || 'TLS'})`)
    : undefined;
}

/** The connections of one client. What silences one has usually silenced all, so they are replaced together. */
export class Connections {
  readonly #kafka: Kafka;
  readonly #all: Connection[] = [];

  constructor(kafka: Kafka) {
    this.#kafka = kafka;
  }

  open(timeoutMs = TIMEOUT_MS): Connection {
    const onSilence = (since: number): void => this.#all.forEach((each) => each.replaceIfQuietSince(since));
    const connection = new Connection(this.#kafka, timeoutMs, onSilence);
    this.#all.push(connection);
    return connection;
  }
}

interface Sockets {
  ready: Promise<Cluster>;
  topics: Set<string>;
  /** For each exchange that is under way, the function that fails it. */
  users: Set<(error: Error) => void>;
  /** When they were opened, or a broker last answered on them. */
  workedAt: number;
  /** Whether any exchange on them has succeeded. */
  proven: boolean;
  dropped: AbortController;
}

/** Sockets to the brokers. After any failure they are dropped and made anew, with fresh metadata. */
export class Connection {
  readonly #kafka: Kafka;
  readonly #timeoutMs: number;
  readonly #onSilence: (since: number) => void;
  #current: Sockets | undefined;
  #closed = false;
  readonly #abandon = new Set<(error: Error) => void>();

  constructor(kafka: Kafka, timeoutMs: number, onSilence: (since: number) => void) {
    this.#kafka = kafka;
    this.#timeoutMs = timeoutMs;
    this.#onSilence = onSilence;
  }

  /** Runs one exchange, with metadata for `topics` loaded, and gives up on it after a few seconds. */
  async use<T>(topics: string[], work: (cluster: Cluster) => Promise<T>): Promise<T> {
    if (this.#closed) throw new Error('The Kafka connection is closed');
    const current = (this.#current ??= this.#connect());
    // Connecting takes several round trips. If all had to fit in one timeout, a slow network would never be connected to.
    const progressed = (): void => void ((current.workedAt = performance.now()), timer.refresh());
    const run = async (): Promise<T> => {
      const cluster = await current.ready;
      if (!current.proven) progressed();
      if (!topics.every((topic) => current.topics.has(topic))) {
        await cluster.addMultipleTargetTopics(topics);
        topics.forEach((topic) => current.topics.add(topic));
        progressed();
      }
      const result = await work(cluster);
      current.workedAt = performance.now();
      current.proven = true;
      return result;
    };
    let abandon!: (error: Error) => void;
    // After a stall of this process the timer fires first. An answer that came meanwhile is read before the verdict.
    const timer = setTimeout(() => setImmediate(() => this.#timeOut(current, abandon)), this.#timeoutMs);
    try {
      return await new Promise<T>((resolve, reject) => {
        this.#abandon.add((abandon = reject));
        current.users.add(abandon);
        run().then(resolve, reject);
      });
    } catch (error) {
      if (this.#current === current) this.#current = undefined;
      throw error;
    } finally {
      clearTimeout(timer);
      this.#abandon.delete(abandon);
      current.users.delete(abandon);
      if (current.users.size === 0 && this.#current !== current) current.dropped.abort();
    }
  }

  /** On sockets that answer nobody, later exchanges fail with the first. Each would otherwise wait as long again. */
  #timeOut({ users, workedAt, proven }: Sockets, abandon: (error: Error) => void): void {
    if (!users.has(abandon)) return;
    const since = performance.now() - this.#timeoutMs / 2;
    const error = new Error(`Kafka did not answer in ${this.#timeoutMs / 1000} s`);
    for (const fail of workedAt > since ? [abandon] : users) fail(error);
    // A failure to connect says nothing of the others' sockets, and replacing those would slow a busy broker further.
    if (proven) this.#onSilence(since);
  }

  /** The next exchange gets new sockets, unless these have worked since. Those under way go on. */
  replaceIfQuietSince(since: number): void {
    if (!this.#current || this.#current.workedAt > since) return;
    if (this.#current.users.size === 0) this.#current.dropped.abort();
    this.#current = undefined;
  }

  close(): void {
    this.#closed = true;
    this.replaceIfQuietSince(Infinity);
    this.#abandon.forEach((abandon) => abandon(new Error('The Kafka connection is closed')));
  }

  #connect(): Sockets {
    const dropped = new AbortController();
    const ready = connectCluster(this.#kafka, dropped.signal);
    return { ready, topics: new Set(), users: new Set(), workedAt: performance.now(), proven: false, dropped };
  }
}

export function leaderIdOf(cluster: Cluster, topic: string, partition: number): number {
  const leader =
    cluster.findTopicPartitionMetadata(topic).find(({ partitionId }) => partitionId === partition)?.leader ?? -1;
  if (leader < 0) throw new Error(`${topic}/${partition} has no leader`);
  return leader;
}

export function leaderOf(cluster: Cluster, topic: string, partition: number): Promise<Broker> {
  return cluster.findBroker({ nodeId: String(leaderIdOf(cluster, topic, partition)) });
}
