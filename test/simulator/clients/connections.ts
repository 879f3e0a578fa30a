// How clients reach the cluster. Everything that they send and observe is recorded here, for the checks.
import { TOPIC } from '../../../bus/log/topics.ts';
import { PassdownError } from '../../../schemas/errors.ts';
import { payment } from '../../support/tiers.ts';
import { Process } from '../world/process.ts';

const MAX_BACKOFF_MS = 20_000;

export function emptyObservations() {
  return { commands: [], records: [], reads: [], contacts: [], policies: [], custody: [], grants: [] };
}

/** Two tasks share each subject. */
export const subjectOf = (taskId) => `customer://${taskId.at(-1) % 2}`;

export class Connections {
  #world;
  #cluster;
  #observed;
  #process;
  #tags = 0;
  /** By request, as last shown. With a vault it is the hash of the sealed action, which no client can work out. */
  actionHashes = new Map();

  constructor(world, cluster, observed) {
    this.#world = world;
    this.#cluster = cluster;
    this.#observed = observed;
    this.#process = new Process(world, 'clients', { killable: false });
  }

  /** A unique text for a command's body, by which the checks find the command in the log. */
  tag() {
    return `t${this.#tags++}`;
  }

  /** With a vault, it goes to an account, which the policy sometimes denies. */
  payment(amount) {
    const action = payment(amount);
    return this.#world.vault ? { ...action, args: { amount, iban: this.account() } } : action;
  }

  account() {
    return `${this.#world.random.chance(0.15) ? 'KP' : 'DE'} ${this.tag()}`;
  }

  #noteShown(view) {
    if (this.#world.vault && view?.action_hash) this.actionHashes.set(view.request_id, view.action_hash);
  }

  /** Asks any process of a service, again and again, until it gives a `value` or a final `error`. */
  async ask(handler, service = 'gateway') {
    const { random, clock } = this.#world;
    const startMs = clock.nowMs;
    // The pause grows with the time waited, so that an outage does not fill the log with retries.
    const backoffMs = (tries) =>
      Math.max(100 * Math.min(tries, 8), Math.min(clock.nowMs - startMs - 6000, MAX_BACKOFF_MS));
    for (let tries = 0; ; await clock.sleep(random.between(20, backoffMs(++tries)))) {
      const gateway = random.pick(this.#cluster.running(service));
      if (!gateway.api) continue;
      const about = { gateway: gateway.name, sentMs: clock.nowMs };
      try {
        return { value: await gateway.serve(() => handler(gateway.api)), ...about, answeredMs: clock.nowMs };
      } catch (error) {
        if (error.retryable) continue;
        if (!(error instanceof PassdownError)) throw error;
        return { error: error.code, ...about, answeredMs: clock.nowMs };
      }
    }
  }

  /** Resolves with the lease, if one was granted. */
  async overHttp(actor, type, request_id, body) {
    const submission = { type, actor, request_id: type === 'handoff.request' ? undefined : request_id, body };
    // As from a page that was loaded earlier, so that the gateway's own read does not keep the answer from the router.
    if (actor.kind === 'human' && this.#world.random.chance(0.5)) submission.shown_hash = '0'.repeat(64);
    // A message that is sent again with no key is a second message.
    if (type === 'handoff.message') submission.repeatKey = body.text;
    const command = { actor, type, request_id, body, firstSentMs: this.#world.clock.nowMs };
    this.#observed.commands.push(command);
    const { value, ...outcome } = await this.ask(({ handoffService }) => handoffService.submit(submission));
    Object.assign(command, outcome, { acknowledged: value !== undefined });
    this.#world.trace?.('clients', actor.id, type, request_id, body.rationale ?? '', outcome.error ?? 'acknowledged');
    return value?.reply.lease;
  }

  /** Resolves once the broker has the record. The reply comes on the agent's topic. */
  async overKafka(agent, type, request_id, body) {
    const { random, clock } = this.#world;
    const command_id = this.tag();
    const value = JSON.stringify({ type, source_agent: agent, command_id, request_id, ...body });
    const topic = random.chance(0.5) ? TOPIC.requests : TOPIC.requestsOf(agent);
    const send = () => this.#process.log.append(topic, random.between(0, this.#cluster.partitions - 1), [{ value }]);
    this.#observed.records.push({ agent, type, request_id, body, command_id, firstSentMs: clock.nowMs });
    while ((await send().catch(() => undefined)) === undefined) await clock.sleep(random.between(20, 400));
    this.#world.trace?.('clients', agent, type, request_id, command_id, 'is on', topic);
  }

  /** It gets no reply, and may be lost. */
  async sayWaiting(agent, waiting) {
    const value = JSON.stringify({ type: 'worker.wait', waiting });
    await this.#process.log.append(TOPIC.requestsOf(agent), 0, [{ value }]).catch(() => {});
  }

  /** An agent's command, over HTTP or Kafka. */
  send(agent, type, request_id, given) {
    const named = type === 'handoff.request' && this.#world.vault && this.#cluster.startPolicy.policy.vault;
    const body = named ? { ...given, subjects: [subjectOf(given.task_id)] } : given;
    if (this.#world.random.chance(0.4)) return this.overKafka(agent, type, request_id, body);
    return this.overHttp({ kind: 'agent', id: agent, authenticated_by: 'token' }, type, request_id, body);
  }

  async read(request_id) {
    const { value, ...outcome } = await this.ask(({ handoffService }) =>
      handoffService.read({ kind: 'agent', id: 'source' }, request_id),
    );
    this.#noteShown(value);
    this.#observed.reads.push({ request_id, view: value, ...outcome });
    this.#world.trace?.('clients', 'read', request_id, value?.status ?? outcome.error, outcome.gateway);
    return value;
  }

  /** Calls the listener once for each record on the agent's topic, however often the record is there. */
  async listen(agent, partition, listener) {
    const { log, clock } = this.#world;
    const seen = new Set();
    while ((await log.partitionsOf(TOPIC.agent(agent))) === undefined) await clock.sleep(200);
    for (const cursor = this.#process.log.follow(TOPIC.agent(agent), partition, 0); ;) {
      for (const { value } of await cursor.next()) {
        const record = JSON.parse(value);
        this.#noteShown(record.handoff);
        if (!seen.has(record.event_id)) listener(record);
        seen.add(record.event_id);
      }
    }
  }
}
