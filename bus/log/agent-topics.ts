import { agentOf } from '../../core/policy/lookup.ts';
import { bytesBehind } from '../../core/vault/pointers.ts';
import { MAX_BATCH_BYTES, recordLimitOf } from '../../schemas/limits.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import type { Bus } from '../bus.ts';
import type { Registry, TopicState } from '../ports.ts';
import { appendAll } from './batches.ts';
import { frame } from './framing.ts';
import { fitsInRecord, recordText } from './record-text.ts';
import { Subjects } from './subjects.ts';
import { TopicFaults } from './topic-faults.ts';
import { agentTopic, requireTopics, TOPIC, undeliveredTopic } from './topics.ts';
import { waitingRecord, type AgentText } from './undelivered.ts';

const subjectOf = (agent: string): { topic: string; agent: string } => ({ topic: TOPIC.agent(agent), agent });

/** A record with its pointers, which is text already if it has waited on `undelivered`. */
type Unopened = AgentRecord | AgentText;

/** A record's text, or how to get it from the vault. `bytes` is about its size. */
interface Opening {
  bytes: number;
  open(): AgentText | Promise<AgentText>;
}

/** Consecutive records that fit in one batch, and at least one. */
function* inOpenableGroups(records: Unopened[], openingOf: (record: Unopened) => Opening): Generator<Opening[]> {
  let [group, bytes]: [Opening[], number] = [[], 0];
  for (const record of records) {
    const opening = openingOf(record);
    group.push(opening);
    if ((bytes += opening.bytes) < MAX_BATCH_BYTES) continue;
    yield group;
    [group, bytes] = [[], 0];
  }
  if (group.length > 0) yield group;
}

/**
 * Writes to `agent.<name>`. No writer waits for a topic or for the registry: what cannot be written at once goes to
 * the `undelivered` topic, and a router delivers it from there.
 */
export class AgentTopics {
  readonly faults: TopicFaults;
  readonly #bus: Bus;
  readonly #subjects: Subjects | undefined;
  readonly #states = new Map<string, TopicState>();
  readonly #making = new Map<string, Promise<void>>();
  #opened: Promise<unknown> | undefined;

  constructor(bus: Bus, registry?: Registry) {
    this.#bus = bus;
    this.faults = new TopicFaults(bus.runtime.logger);
    this.#subjects = registry && new Subjects(registry, bus.runtime, this.faults, 'agent-record');
  }

  /** Makes sure of the `undelivered` topic. */
  async open(): Promise<void> {
    const { log, installation } = this.#bus;
    await (this.#opened ??= requireTopics(log, [undeliveredTopic(installation)]).catch((error: unknown) => {
      this.#opened = undefined;
      throw error;
    }));
  }

  isReady(policy: Policy, agent: string): boolean {
    const framed = !this.#isFramed(policy, agent) || this.#subjects?.idOf(TOPIC.agent(agent)) !== undefined;
    return this.#hasTopic(agent) && framed;
  }

  /** Whether the agent's topic has a fault that only an operator can mend. */
  isRefused(agent: string): boolean {
    const state = this.#states.get(agent);
    return state?.fault !== undefined && !state.temporary;
  }

  /** Ahead of need, so that an agent can subscribe first and a later outage of the registry delays nothing. */
  prepareAll(policy: Policy): Promise<boolean> {
    this.faults.keepOnly((agent) => agentOf(policy, agent) !== undefined);
    return this.prepare(policy, Object.keys(policy.agents));
  }

  /** Makes the topics in one go and registers their schema. Resolves with whether all these agents are ready. */
  async prepare(policy: Policy, agents: string[]): Promise<boolean> {
    const needed = agents.filter((agent) => !this.#hasTopic(agent) && !this.#making.has(agent));
    if (needed.length > 0) {
      const making = this.#make(needed).finally(() => needed.forEach((agent) => this.#making.delete(agent)));
      for (const agent of needed) this.#making.set(agent, making);
    }
    await Promise.all([
      ...new Set(agents.map((agent) => this.#making.get(agent))),
      this.#subjects?.register(agents.filter((agent) => this.#isFramed(policy, agent)).map(subjectOf)),
    ]);
    return agents.every((agent) => this.isReady(policy, agent));
  }

  /**
   * Resolves once the records are durable, on the agent's topic or on `undelivered`. In the second case it gives an
   * offset there that is past them. `partition` is the handoff's own, so that its records stay in order, and `behind`
   * says that earlier records of this agent still wait.
   */
  async send(
    policy: Policy,
    { agent, partition, behind = false }: { agent: string; partition: number; behind?: boolean },
    records: AgentRecord[],
  ): Promise<number | undefined> {
    const { log, installation } = this.#bus;
    if (!behind && this.isReady(policy, agent)) {
      try {
        return void (await this.write(policy, agent, partition, records));
      } catch {
        // The router that delivers them reports the cause, if it lasts.
      }
    }
    await this.open();
    const waiting = records.map((record) => waitingRecord(agent, this.#textOf(record)));
    return appendAll(log, TOPIC.undelivered, partition % installation.partitions, waiting).catch((error: unknown) => {
      this.#opened = undefined; // Somebody may have deleted the topic.
      throw error;
    });
  }

  /** Straight to the agent's topic. Rejects if that is not ready. */
  async write(policy: Policy, agent: string, partition: number, records: Unopened[]): Promise<void> {
    const topic = TOPIC.agent(agent);
    if (!this.isReady(policy, agent)) throw new Error('The topic is not ready');
    const { partitions } = this.#states.get(agent) as TopicState;
    const schemaId = this.#isFramed(policy, agent) ? this.#subjects?.idOf(topic) : undefined;
    for (const group of inOpenableGroups(records, (record) => this.#openingOf(record))) {
      const outgoing = await Promise.all(
        group.map(async ({ open }) => {
          const { key, text } = await open();
          return { key, value: frame(schemaId, text) };
        }),
      );
      await appendAll(this.#bus.log, topic, partition % partitions, outgoing).catch((error: unknown) => {
        this.#states.delete(agent); // Somebody may have deleted the topic, or changed it.
        throw error;
      });
    }
  }

  /** A record is opened only here, so it waits on `undelivered` with its pointers, also while the vault is away. */
  #openingOf(own: Unopened): Opening {
    const atHand = 'text' in own ? undefined : this.#atHand(own);
    if (atHand) return { bytes: atHand.text.length, open: () => atHand };
    const bytes = bytesBehind(own);
    return { bytes, open: () => (bytes > 0 ? this.#withContents(own) : this.#textOf(own)) };
  }

  #atHand(record: AgentRecord): AgentText | undefined {
    const text = this.#bus.contents.agentJson(record);
    const fits = text !== undefined && fitsInRecord(text, recordLimitOf(this.#bus.installation));
    return fits ? { key: record.request_id, text } : undefined;
  }

  async #withContents(own: Unopened): Promise<AgentText> {
    return this.#textOf(
      await this.#bus.contents.agentRecord('text' in own ? (JSON.parse(own.text) as AgentRecord) : own),
    );
  }

  #textOf(own: Unopened): AgentText {
    return 'text' in own ? own : { key: own.request_id, text: recordText(own, recordLimitOf(this.#bus.installation)) };
  }

  #hasTopic(agent: string): boolean {
    const state = this.#states.get(agent);
    return state !== undefined && state.fault === undefined;
  }

  #isFramed(policy: Policy, agent: string): boolean {
    return this.#subjects !== undefined && agentOf(policy, agent)?.encoding !== 'json';
  }

  async #make(agents: string[]): Promise<void> {
    const { log, installation } = this.#bus;
    const states = await log.ensureTopics(agents.map((agent) => agentTopic(agent, installation)));
    agents.forEach((agent, index) => {
      this.#states.set(agent, states[index] as TopicState);
      this.faults.note('topic', subjectOf(agent), states[index]?.fault);
    });
  }
}
