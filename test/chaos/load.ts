// A steady stream of handoffs, and a record of everything that their clients were told.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { partitionOfTask } from '../../core/handoffs/ids.ts';
import { WAIT_SECONDS } from '../../sdk/http/connection.ts';
import { Passdown } from '../../sdk/index.ts';
import { KafkaPassdown } from '../../sdk/kafka/index.ts';
import { aRequest } from '../support/requests.ts';
import { Callers } from './callers.ts';
import type { Fleet } from './fleet.ts';
import { actAsAdmin, MARK, shownBy, type Custody } from './vault.ts';

/**
 * Few more are open than ended in the last two seconds, so that a slow machine is kept busy and not swamped. On such a
 * machine every handoff queues for about that long, with no fault at all, and each healing's time includes it.
 */
const WINDOW_MS = 2000;
const ALWAYS_OPEN = 150;
const CALL_EVERY = 97;
const LEASE_SECONDS = 20;
const PARTITIONS = 4;

export const POLICY = `
limits: { contacts_per_hour: 1000000 }
agents: { web: {}, stream: {}, web-solver: {}, stream-solver: {}, probe-solver: {}, absent: {} }
humans:
  ann: { roles: [review] }
  bob: { roles: [review] }
  cay: { contacts: { phone: '+12005550100' }, max_calls_per_day: 100000, min_call_gap: 1ms }
routes:
  - { name: call, when: { capability: call }, steps: [{ human: cay, via: [phone, phone], within: 20s, preapproved: true }] }
  - { name: web, when: { capability: web }, steps: [{ agent: web-solver }] }
  - { name: stream, when: { capability: stream }, steps: [{ agent: stream-solver }] }
  - { name: probe, when: { capability: probe }, steps: [{ agent: probe-solver }] }
  - { name: escalate, when: { capability: escalate }, steps: [{ agent: absent, within: 1s }, { agent: web-solver }] }
fallback: { role: review }
`;

/** What happens to each handoff, in turn. `web` and `stream` are answered by plain HTTP calls and by the SDK. */
const KINDS = [...Array(3).fill('web'), ...Array(12).fill('stream'), 'contest', 'expire', 'expire', 'escalate'];

export interface Story {
  kind: string;
  /** From the acknowledgement. */
  request_id?: string;
  /** What the source was told in the end. */
  result?: { status: string; rationale?: string };
  /** With a vault, once there is a result. */
  custody?: Custody;
}

const newRationale = (): string => `${MARK} ${randomUUID()}`;

/** A new task on each partition. */
export function probeTasks(): string[] {
  const tasks = new Map<number, string>();
  while (tasks.size < PARTITIONS) {
    const task = `probe-${randomUUID()}`;
    tasks.set(partitionOfTask(task, PARTITIONS), task);
  }
  return [...tasks.values()];
}

export class Load {
  /** By task. */
  stories = new Map<string, Story>();
  /** The rationales of the answers that were acknowledged, by request. */
  accepted = new Map<string, string[]>();
  errors: string[] = [];
  ended = 0;
  callers: Callers;
  #stop = new AbortController();
  #starting = true;
  /** Taken in turn. Undefined stands for plain HTTP calls. */
  #sources: (Passdown | KafkaPassdown | undefined)[];
  #solver: Passdown | KafkaPassdown;
  #probeSolver: Passdown;
  #vault: boolean;

  constructor(fleet: Fleet, vault = false) {
    this.#vault = vault;
    setMaxListeners(0, this.#stop.signal);
    this.callers = new Callers(fleet, this.#stop.signal);
    const brokers = fleet.forClients.brokers ?? fleet.env.PASSDOWN_KAFKA_BROKERS?.split(',');
    const retrySeconds = Infinity;
    const urls = fleet.clientUrls;
    const overHttp = (agent, url = urls[0]) =>
      new Passdown({ url, token: fleet.token(`agent:${agent}`), retrySeconds });
    const streaming = (agent) =>
      brokers ? new KafkaPassdown({ agent, brokers, prefix: 'passdown.', retrySeconds }) : overHttp(agent);
    const stream = streaming('stream');
    this.#sources = [undefined, overHttp('web'), overHttp('web', urls.at(-1)), stream, stream, stream, stream];
    this.#solver = streaming('stream-solver');
    this.#probeSolver = overHttp('probe-solver');
  }

  get open(): number {
    return this.stories.size - this.ended;
  }

  start(perSecond: number): void {
    this.#solver.work(() => ({ answer: { choice: 'clear', rationale: newRationale() } }), {
      concurrency: 1000,
      leaseSeconds: LEASE_SECONDS,
      onError: (error) => error.status !== 409 && error.code !== 'erased' && this.#failed(error),
    });
    this.#probeSolver.work(() => ({ answer: { choice: 'clear' } }), { concurrency: PARTITIONS, onError: this.#failed });
    this.#solve('agent:web-solver').catch(this.#failed);
    void this.#pace(perSecond);
  }

  /**
   * Resolves once new handoffs have been answered on every partition, by the clients that lived through the fault:
   * from each gateway to a worker on Kafka, and from Kafka to a worker on HTTP. Gives how long each of the three took.
   */
  probe(): Promise<number[]> {
    const [, first, last, stream] = this.#sources;
    const began = Date.now();
    const one = async (source, capability: string, task_id: string): Promise<void> => {
      const { status } = await source.handoff(aRequest({ task_id, capability }), { signal: this.#stop.signal });
      if (status !== 'completed') this.errors.push(`${task_id} ended as ${status}`);
    };
    const way = async (source, capability: string): Promise<number> => {
      await Promise.all(probeTasks().map((task) => one(source, capability, task))).catch(this.#failed);
      return Date.now() - began;
    };
    return Promise.all([way(first, 'stream'), way(last, 'stream'), way(stream, 'probe')]);
  }

  startNoMore(): void {
    this.#starting = false;
  }

  async stop(): Promise<void> {
    this.#starting = false;
    this.#stop.abort();
    this.callers.close();
    await Promise.all([...new Set(this.#sources), this.#solver, this.#probeSolver].map((client) => client?.close()));
  }

  #failed = (error): void => {
    if (!this.#stop.signal.aborted) this.errors.push(`A client got ${error.code ?? error.name}: ${error.message}`);
  };

  async #pace(perSecond: number): Promise<void> {
    const recent = [];
    for (let last = Date.now(), owed = 0; this.#starting; await sleep(50)) {
      owed = Math.min(owed + ((Date.now() - last) * perSecond) / 1000, perSecond);
      last = Date.now();
      recent.push({ at: last, ended: this.ended });
      while (recent[0].at < last - WINDOW_MS) recent.shift();
      const room = ALWAYS_OPEN + this.ended - recent[0].ended;
      for (; owed >= 1 && this.open < room; owed--)
        void this.#handOff(this.stories.size)
          .catch(this.#failed)
          .finally(() => this.ended++);
    }
  }

  async #handOff(index: number): Promise<void> {
    const story: Story = { kind: index % CALL_EVERY === 0 ? 'call' : KINDS[index % KINDS.length] };
    const task_id = `task-${index}`;
    this.stories.set(task_id, story);
    const expires_in_seconds = story.kind === 'expire' ? 1 + (index % 4) : undefined;
    const title = `${MARK} of ${task_id}`;
    const context = { summary: title, pointers: ['txn://4471'] };
    const request = aRequest({ task_id, title, context, capability: story.kind, expires_in_seconds });
    const { signal } = this.#stop;
    const sdk = this.#sources[index % this.#sources.length];
    // Some agents are nervous, and ask twice at once. Those that make one call are acknowledged by the result.
    const twice = index % 11 === 0;
    let handoff;
    if (sdk && !twice && story.kind !== 'contest') handoff = await sdk.handoff(request, { signal });
    else {
      const send = () =>
        sdk?.request(request, { signal }) ?? this.callers.call('agent:web', 'POST', '/v1/handoffs', request);
      const [{ request_id }] = await Promise.all(twice ? [send(), send()] : [send()]);
      story.request_id = request_id;
      if (story.kind === 'contest') {
        await Promise.all([
          this.#settle('human:ann', request_id, { choice: 'report' }),
          this.#settle('human:bob', request_id, { choice: 'clear' }),
        ]);
      }
      handoff = await sdk?.result(request_id, { signal });
      while (!handoff?.terminal)
        handoff = await this.callers.call('agent:web', 'GET', `/v1/handoffs/${request_id}?wait=${WAIT_SECONDS}`);
    }
    story.request_id ??= handoff.request_id;
    story.result = { status: handoff.status, rationale: handoff.rationale };
    if (!this.#vault) return;
    story.custody = { source: handoff.source_agent, title, first: shownBy(handoff) };
    await actAsAdmin(this.callers, index, task_id, story.custody);
  }

  async #solve(who: string): Promise<void> {
    for (let taken = 0; ;) {
      const poll = { max: 300, wait_seconds: 5, lease_seconds: LEASE_SECONDS };
      for (const { lease, handoff } of (await this.callers.call(who, 'POST', '/v1/claims', poll)).claims) {
        // Now and then a worker stalls until its lease has run out, and races the one that took over.
        const stallMs = ++taken % 100 === 0 ? LEASE_SECONDS * 1000 + 20 : 0;
        sleep(stallMs, undefined, { signal: this.#stop.signal })
          .then(() => this.#settle(who, handoff.request_id, { lease, choice: 'report' }))
          .catch(this.#failed);
      }
    }
  }

  async #settle(who: string, requestId: string, body: object): Promise<void> {
    const rationale = newRationale();
    if (await this.callers.answer(who, requestId, { ...body, rationale }))
      this.accepted.set(requestId, [...(this.accepted.get(requestId) ?? []), rationale]);
  }
}
