import { setImmediate as nextTurn } from 'node:timers/promises';
import type { GroupDescriptions } from 'kafkajs';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import { groupBy } from '../log/batches.ts';
import { TOPIC } from '../log/topics.ts';
import type { Closable, Cursor, GroupMember, Log, LogRecord, Outgoing, TopicSpec, TopicState } from '../ports.ts';
import { jittered, sleep, type Runtime } from '../runtime.ts';
import { ensureTopics } from './admin.ts';
import { requireVersions } from './api-versions.ts';
import { Appender } from './appender.ts';
import { createKafka, errorTypeOf, type KafkaSettings } from './client.ts';
import { Connections, leaderOf, refusedByBroker, type Connection } from './connection.ts';
import { boundOf, fetchFrom, type Wanted } from './fetch.ts';
import { Follower } from './follower.ts';
import { anyBroker } from './kafkajs-internals.ts';
import { joinGroup, MEMBER_CLIENT_ID, memberOf } from './membership.ts';
import { watchKafka, type KafkaWatch } from './watch.ts';

export const DEFAULT_PREFIX = 'passdown.';
const QUICK_TRIES = 5;
const WATCH_TIMEOUT_MS = 3000;
const NEW_TOPICS_TRIED = 4;
const FETCH_SETTINGS = {
  commands: { restMs: 0, replaceable: false },
  // No handoff waits for a reader of `events`, so its fetches may pause to gather more records.
  events: { restMs: 40, replaceable: false },
  others: { restMs: 0, replaceable: true },
};

/** About how much smaller a batch of `commands` or `events` is, at least. */
const COMPRESSION = 4;

type Kind = keyof typeof FETCH_SETTINGS;

const kindOf = (topic: string): Kind =>
  topic === TOPIC.commands || topic === TOPIC.events ? (topic as Kind) : 'others';

/** What to ask for, to get about `bytes` of records. */
function limitsOf(kind: Kind, bytes: number): Pick<Wanted, 'maxBytes' | 'maxUnpackedBytes'> {
  return kind === 'others'
    ? { maxBytes: bytes }
    : { maxBytes: Math.ceil(bytes / COMPRESSION), maxUnpackedBytes: bytes };
}

interface TopicPartition {
  topic: string;
  partition: number;
}

export class KafkaLog implements Log {
  readonly #settings: KafkaSettings;
  readonly #runtime: Runtime;
  readonly #prefix: string;
  readonly #connections: Connections;
  readonly #appender: Appender;
  readonly #connection: Connection;
  /** For making topics. A broker answers one connection's requests in order, and these can be slow. */
  readonly #admin: Connection;
  readonly #loading = new Map<string, { wanted: TopicPartition[]; offsets: Promise<Map<string, number>> }>();
  readonly #followers = { commands: [] as Follower[], events: [] as Follower[], others: [] as Follower[] };

  /** Connects when first used. */
  constructor(settings: KafkaSettings, runtime: Runtime) {
    this.#settings = settings;
    this.#runtime = runtime;
    this.#prefix = settings.prefix ?? DEFAULT_PREFIX;
    this.#connections = new Connections(createKafka(settings, true));
    this.#appender = new Appender(this.#connections.open(), {
      // These two are kept for ever. Agents' topics are left to be read by any client.
      compresses: (name) => this.#kindOf(name) !== 'others',
      onAppended: (name, partition, appended, records) => {
        const kind = this.#kindOf(name);
        if (kind === 'others') return;
        for (const follower of this.#followers[kind]) follower.handOn(name, partition, appended, records);
      },
    });
    this.#connection = this.#connections.open();
    this.#admin = this.#connections.open();
  }

  async ensureTopics(specs: TopicSpec[]): Promise<TopicState[]> {
    if (specs.length === 0) return [];
    const named = specs.map((spec) => ({ ...spec, name: this.#prefix + spec.name }));
    const states = await this.#withRetries(() =>
      ensureTopics(this.#admin, this.#runtime, named, this.#settings.replication),
    );
    // Metadata names a leader a moment before that broker has made the partition. The last few stand for all.
    const made = specs.flatMap(({ name }, index) => (states[index]?.made ? { name, ...states[index] } : []));
    for (const { name, partitions } of made.slice(-NEW_TOPICS_TRIED)) await this.end(name, partitions - 1);
    return states;
  }

  partitionsOf(topic: string): Promise<number | undefined> {
    const name = this.#prefix + topic;
    return this.#withRetries(() =>
      this.#connection
        .use([name], async (cluster) => {
          requireVersions(await anyBroker(cluster));
          return cluster.findTopicPartitionMetadata(name).length;
        })
        .catch((error: unknown) => {
          if (errorTypeOf(error) === 'UNKNOWN_TOPIC_OR_PARTITION') return undefined;
          throw error;
        }),
    );
  }

  append(topic: string, partition: number, records: Outgoing[]): Promise<number> {
    return this.#appender.append(this.#prefix + topic, partition, records);
  }

  read(topic: string, partition: number, from: number, maxBytes: number): Promise<LogRecord[]> {
    const name = this.#prefix + topic;
    return this.#withRetries(() =>
      this.#connection.use([name], async (cluster) => {
        const [fetched] = await fetchFrom(
          await leaderOf(cluster, name, partition),
          [{ topic: name, partition, from, ...limitsOf(kindOf(topic), maxBytes) }],
          0,
        );
        return fetched?.records ?? [];
      }),
    );
  }

  /** The offset of the oldest record that has not aged out. */
  start(topic: string, partition: number): Promise<number> {
    return this.#bound(topic, partition, 'start');
  }

  end(topic: string, partition: number): Promise<number> {
    return this.#bound(topic, partition, 'end');
  }

  #bound(topic: string, partition: number, which: 'start' | 'end'): Promise<number> {
    const name = this.#prefix + topic;
    return this.#withRetries(() =>
      this.#connection.use([name], async (cluster) =>
        boundOf(await leaderOf(cluster, name, partition), name, partition, which),
      ),
    );
  }

  follow(topic: string, partition: number, from: number): Cursor {
    const name = this.#prefix + topic;
    // A fetch costs by the partitions that it names, and any record ends it. So the busy topics have their own.
    const kind = kindOf(topic);
    let follower = this.#followers[kind].find((candidate) => !candidate.has(name, partition));
    if (!follower) {
      follower = new Follower(this.#connections.open(), this.#runtime, {
        ...FETCH_SETTINGS[kind],
        limits: limitsOf(kind, MAX_BATCH_BYTES),
        isAppending: kind === 'others' ? undefined : (...place) => this.#appender.isAppending(...place),
      });
      this.#followers[kind].push(follower);
    }
    return follower.follow(name, partition, from);
  }

  share(group: string, topic: string, onAssign: (partitions: number[]) => void): Closable {
    return joinGroup(createKafka(this.#settings, false, MEMBER_CLIENT_ID), this.#runtime, {
      groupId: this.#prefix + group,
      topic: this.#prefix + topic,
      sessionTimeoutMs: this.#settings.sessionTimeoutMs ?? 6000,
      onAssign,
    });
  }

  async membersOf(group: string): Promise<GroupMember[]> {
    const groupId = this.#prefix + group;
    const { groups } = await this.#withRetries<GroupDescriptions>(() =>
      this.#connection.use([], async (cluster) =>
        (await cluster.findGroupCoordinator({ groupId })).describeGroups({ groupIds: [groupId] }),
      ),
    );
    return groups.flatMap(({ members }) => members.map(memberOf));
  }

  /** Positions are the offsets of a group that nobody joins, so Kafka's usual tools show their lag. */
  async savePosition(name: string, topic: string, partition: number, offset: number): Promise<void> {
    const [groupId, full] = [`${this.#prefix}${name}.position`, this.#prefix + topic];
    await this.#withRetries(() =>
      this.#connection.use([full], async (cluster) => {
        const topics = [{ topic: full, partitions: [{ partition, offset: String(offset) }] }];
        await (
          await cluster.findGroupCoordinator({ groupId })
        ).offsetCommit({ groupId, groupGenerationId: -1, memberId: '', topics });
      }),
    );
  }

  /** Calls that are made together share one request: a gateway loads a position for each partition of each agent. */
  async loadPosition(name: string, topic: string, partition: number): Promise<number> {
    const [groupId, full] = [`${this.#prefix}${name}.position`, this.#prefix + topic];
    let shared = this.#loading.get(groupId);
    if (!shared) {
      const wanted: TopicPartition[] = [];
      const offsets = nextTurn().then(() => {
        this.#loading.delete(groupId);
        return this.#loadPositions(groupId, wanted);
      });
      this.#loading.set(groupId, (shared = { wanted, offsets }));
    }
    shared.wanted.push({ topic: full, partition });
    return Math.max(0, (await shared.offsets).get(`${full}/${partition}`) ?? 0);
  }

  async #loadPositions(groupId: string, wanted: TopicPartition[]): Promise<Map<string, number>> {
    const topics = [...groupBy(wanted, ({ topic }) => topic)].map(([topic, own]) => ({
      topic,
      partitions: own.map(({ partition }) => ({ partition, offset: '-1' })),
    }));
    // Any one topic's metadata lists the brokers.
    const anyTopic = topics.slice(0, 1).map(({ topic }) => topic);
    const { responses } = await this.#withRetries(() =>
      this.#connection.use(anyTopic, async (cluster) =>
        (await cluster.findGroupCoordinator({ groupId })).offsetFetch({ groupId, topics }),
      ),
    );
    return new Map(
      responses.flatMap(({ topic, partitions }) =>
        partitions.map(({ partition, offset }) => [`${topic}/${partition}`, Number(offset)] as const),
      ),
    );
  }

  /** Keeps asking whether a broker answers, until it is closed. */
  watch(): KafkaWatch {
    return watchKafka(this.#connections.open(WATCH_TIMEOUT_MS), this.#runtime);
  }

  async close(): Promise<void> {
    for (const part of [this.#appender, this.#connection, this.#admin, ...Object.values(this.#followers).flat()])
      part.close();
  }

  #kindOf(name: string): Kind {
    return kindOf(name.slice(this.#prefix.length));
  }

  /** Tries a harmless request a few times, which covers a leader or a coordinator that is a moment late. */
  async #withRetries<T>(request: () => Promise<T>): Promise<T> {
    const giveUp = this.#runtime.monotonic() + 5000;
    for (let tries = 1; ; tries++) {
      try {
        return await request();
      } catch (error) {
        const refusal = refusedByBroker(error);
        if (refusal) throw refusal;
        if (tries === QUICK_TRIES || this.#runtime.monotonic() > giveUp) throw error;
        await sleep(this.#runtime, jittered(this.#runtime, 50 * 2 ** tries));
      }
    }
  }
}
