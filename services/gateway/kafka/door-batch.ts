import type { AgentTopics } from '../../../bus/log/agent-topics.ts';
import { appendAll, groupBy } from '../../../bus/log/batches.ts';
import { unframe } from '../../../bus/log/framing.ts';
import { TOPIC } from '../../../bus/log/topics.ts';
import type { LogRecord, Registry } from '../../../bus/ports.ts';
import { Fatal } from '../../../bus/runtime.ts';
import { untilStored } from '../../../bus/store/stored.ts';
import type { VaultWrite } from '../../../bus/vault/port.ts';
import type { Foreseen } from '../../../bus/vault/sealer.ts';
import { hashOf } from '../../../core/engine/canonical.ts';
import type { RuleResult } from '../../../core/engine/decide.ts';
import { replyRecords } from '../../../core/engine/outbox-records.ts';
import { timeAt } from '../../../core/engine/time.ts';
import { upgradeRequired } from '../../../core/engine/versions.ts';
import { isRequestId, partitionOfRequest } from '../../../core/handoffs/ids.ts';
import { refusal, validate } from '../../../core/intake/faults.ts';
import { unknownAgent } from '../../../core/intake/intake.ts';
import { NAMED_WORKER_VERSION } from '../../../core/intake/waiting-worker.ts';
import { agentOf } from '../../../core/policy/lookup.ts';
import { firstKind } from '../../../core/screen/find.ts';
import { PassdownError } from '../../../schemas/errors.ts';
import { handoffLimitOf, LARGE_BODY_BYTES, MAX_BATCH_BYTES } from '../../../schemas/limits.ts';
import type { Policy } from '../../../schemas/policy.ts';
import type { Actor } from '../../../schemas/primitives.ts';
import { AGENT_BODIES, type AgentRecord, type DeadLetter } from '../../../schemas/topics.ts';
import type { HandoffService } from '../handoff-service.ts';
import { MAX_RUNNING_OUTCOMES } from '../per-caller-queue.ts';
import type { Rates } from '../rates.ts';
import { memberOf, parseAgentRecord, readAgentCommand, type AgentCommand } from './agent-record.ts';
import type { Written } from './door-window.ts';
import type { DoorWorkers } from './door-workers.ts';
import { replyInTime } from './reply.ts';

export interface DoorParts {
  handoffService: HandoffService;
  agentTopics: AgentTopics;
  registry?: Registry;
  onDeadLetter?(letter: DeadLetter): void;
}

export interface Origin {
  topic: string;
  partition: number;
  /** Set on an agent's own topic. */
  agent?: string;
}

/** What the door keeps about an origin from one batch to the next. */
export interface OriginState {
  rates: Rates;
  workers: DoorWorkers;
}

const TASK_ID = /"task_id": ?"([^"\\]{1,256})"/;
const REQUEST_ID = /"request_id": ?"([^"\\]{1,256})"/;

/** Without parsing the record. A wrong guess costs only a read. */
function likelyId(record: Buffer, pattern: RegExp): string | undefined {
  return pattern.exec(record.toString('utf8', 0, LARGE_BODY_BYTES))?.[1];
}

/** Collects the commands, replies and dead letters that some records of a requests topic lead to, and writes them. */
export class DoorBatch {
  readonly #parts: DoorParts;
  readonly #origin: Origin;
  readonly #policy: Policy;
  readonly #rates: Rates;
  readonly #workers: DoorWorkers;
  /** As bytes, outside the heap: parsed, a command can take twenty times the memory. */
  readonly #commands: { id: string; text: Buffer; partition: number; isOutcome: boolean }[] = [];
  readonly #contents: VaultWrite[] = [];
  readonly #replies: { agent: string; record: AgentRecord }[] = [];
  readonly #deadLetters: DeadLetter[] = [];
  /** The partitions whose store has been seen to hold all that was decided before these records were read. */
  readonly #fresh = new Set<number>();
  readonly #guardWaits = new Map<number, Promise<void>>();
  #foreseen: Foreseen | undefined;
  #outcomes = 0;
  #bytes = 0;
  #replyBytes = 0;

  constructor(parts: DoorParts, origin: Origin, policy: Policy, { rates, workers }: OriginState) {
    this.#rates = rates;
    this.#workers = workers;
    this.#parts = parts;
    this.#origin = origin;
    this.#policy = policy;
  }

  /** A small record can ask for a large handoff, and replies are held parsed, so they have a lower bound of their own. */
  get full(): boolean {
    if (this.#outcomes >= MAX_RUNNING_OUTCOMES / 2) return true;
    return this.#bytes >= MAX_BATCH_BYTES || this.#replyBytes >= LARGE_BODY_BYTES;
  }

  /** Saves a round trip to the store for each record that is to be sealed. */
  async foresee(records: LogRecord[]): Promise<void> {
    if (!this.#policy.vault) return;
    const [taskIds, requestIds]: [string[], string[]] = [[], []];
    for (const { value } of records) {
      const task = likelyId(value, TASK_ID);
      const id = task ?? likelyId(value, REQUEST_ID);
      if (id !== undefined) (task === undefined ? requestIds : taskIds).push(id);
    }
    this.#foreseen = await this.#parts.handoffService.sealer.foresee(taskIds, requestIds);
  }

  /** Rejects only in an outage, which must not cost a good record. A bad record becomes a refusal. */
  add(record: LogRecord): Promise<void> {
    const { length } = record.value;
    if (length <= LARGE_BODY_BYTES) return this.#add(record);
    return this.#parts.handoffService.bus.budgets.intake.run(this.#origin.topic, length, () => this.#add(record));
  }

  async #add(record: LogRecord): Promise<void> {
    const { handoffService, registry } = this.#parts;
    const { schemaId } = unframe(record.value);
    const known = schemaId === undefined || !registry || (await registry.knows(schemaId));
    this.#bytes += record.value.length;
    // Stands in for a missing command_id, so that a record which is read twice takes effect once.
    const place = `${this.#origin.topic}/${this.#origin.partition}/${record.offset}/${record.timeMs}`;
    let parsed: unknown;
    try {
      if (!known) throw new PassdownError('unknown_schema', `The registry has no JSON schema with id ${schemaId}`);
      parsed = parseAgentRecord(record, handoffLimitOf(handoffService.bus.installation));
      const read = readAgentCommand(parsed, this.#origin.agent, this.#policy);
      const { type, actor, command_id, request_id, waiting, ...sent } = read;
      if ((waiting || type === 'worker.wait') && !(await this.#hearWorker(read, record, place))) return;
      if (type === 'worker.wait') return;
      if (type !== 'handoff.get') {
        const submission = {
          type,
          actor,
          request_id,
          ...sent,
          repeatKey: command_id ?? place,
          reply_on_topic: { command_id },
        };
        this.#rates.count(submission, this.#policy, record.timeMs);
        const prepared = await handoffService.admit(submission, this.#policy, this.#foreseen);
        const { command, partition } = prepared;
        if (command.v > 1) await handoffService.bus.inForce.requireRulesFor(command);
        const arrival = { atMs: record.timeMs, waits: this.#guardWaits };
        const unlogged = await handoffService.logGuard.answerUnlogged(prepared, this.#policy, arrival);
        if (unlogged) return await this.#replyTo(actor, unlogged, place);
        if (prepared.write) this.#contents.push(prepared.write);
        const reservation = await handoffService.waitingWorkers.reserve(prepared, this.#policy);
        if (reservation) void replyInTime(handoffService.bus, partition, command.id).then(reservation.settle);
        const { text } = reservation?.prepared ?? prepared;
        const isOutcome = type === 'outcome.report';
        if (isOutcome) this.#outcomes++;
        return void this.#commands.push({ id: command.id, text: Buffer.from(text), partition, isOutcome });
      }
      if (!agentOf(this.#policy, actor.id)) throw unknownAgent();
      if (request_id === undefined) throw refusal({ path: ['request_id'], message: 'is required' });
      // An agent that missed a result asks for it, and must not hear that the handoff is still open.
      const partition = partitionOfRequest(request_id, handoffService.bus.installation.partitions);
      if (!this.#fresh.has(partition)) await untilStored(handoffService.bus, partition);
      this.#fresh.add(partition);
      const handoff = await handoffService.read(actor, request_id, 'full', 'sealed');
      this.#replyBytes += JSON.stringify(handoff).length;
      const reply = {
        type: 'handoff.accepted',
        event_id: hashOf(place),
        in_reply_to: command_id,
        request_id,
        handoff,
      } as const;
      this.#replies.push({ agent: actor.id, record: reply });
    } catch (error) {
      if (error instanceof Fatal || (error instanceof PassdownError && error.code === 'unavailable')) throw error;
      this.#refuse(
        record,
        parsed,
        place,
        error instanceof PassdownError ? error : new PassdownError('internal_error', 'Intake failed'),
      );
    }
  }

  /** Notes a worker's places, and answers a `worker.wait`. False if the record is refused for want of a place. */
  async #hearWorker(read: AgentCommand, { timeMs }: LogRecord, place: string): Promise<boolean> {
    const { type, actor, command_id, request_id, waiting, body } = read;
    if (!agentOf(this.#policy, actor.id)) throw unknownAgent();
    if (!waiting) throw refusal({ path: ['waiting'], message: 'is required' });
    if (type === 'worker.wait') validate(AGENT_BODIES[type], body);
    // Until then another gateway may be of the first release, and would refuse the worker's answers.
    const { inForce } = this.#parts.handoffService.bus;
    if (!(await inForce.hasRules(NAMED_WORKER_VERSION))) throw upgradeRequired(NAMED_WORKER_VERSION, 1);
    const hasRoom = this.#workers.hear(actor, waiting, timeMs);
    const reply = (record: Pick<AgentRecord, 'type' | 'error'>): void => {
      if (command_id === undefined) return;
      const ids = { event_id: hashOf(place), in_reply_to: command_id, request_id };
      this.#replies.push({ agent: actor.id, record: { ...record, ...ids } });
    };
    // This is ordinary flow control, so it makes no dead letter.
    if (!hasRoom && (type === 'handoff.claim' || type === 'worker.wait')) {
      const message = 'The grants that are on their way to this worker need more places than it has left';
      const error = new PassdownError('rate_limited', message, { path: 'waiting.places' }).toJSON();
      reply({ type: 'command.refused', error });
      return false;
    }
    if (type === 'worker.wait') reply({ type: 'worker.waiting' });
    return true;
  }

  /** Sends what the router would, for a command that changes nothing and is not logged. */
  async #replyTo(actor: Actor, result: RuleResult, place: string): Promise<void> {
    for (const { agent, record, handoff, full } of replyRecords(result, result.state, result.state, hashOf(place))) {
      const view =
        handoff && (await this.#parts.handoffService.viewOf(handoff, actor, full ? 'full' : 'brief', 'sealed'));
      this.#bytes += JSON.stringify(view ?? null).length;
      this.#replies.push({ agent, record: { ...record, handoff: view } });
    }
  }

  #refuse(record: LogRecord, parsed: unknown, place: string, error: PassdownError): void {
    const { topic, partition } = this.#origin;
    const name = this.#origin.agent ?? memberOf(record, parsed, 'source_agent');
    const agent = name !== undefined && agentOf(this.#policy, name) ? name : undefined;
    const { code, retryable } = error;
    const at = timeAt(this.#parts.handoffService.bus.runtime.now());
    this.#deadLetters.push({ v: 1, at, topic, partition, offset: record.offset, agent, code, retryable });
    if (agent === undefined) return;
    const id = memberOf(record, parsed, 'request_id');
    const commandId = memberOf(record, parsed, 'command_id');
    const unfit = commandId && firstKind(commandId, { secretsOnly: this.#policy.pii === 'allow' });
    const ids = {
      event_id: hashOf(place),
      in_reply_to: unfit ? undefined : commandId,
      request_id: id && isRequestId(id) ? id : undefined,
    };
    this.#replies.push({ agent, record: { type: 'command.refused', ...ids, error: error.toJSON() } });
  }

  /** Gives the commands, each with the offset of its partition's last. Safe to run again after a failure: they keep their ids. */
  async write(): Promise<Written[]> {
    const { handoffService, agentTopics, onDeadLetter } = this.#parts;
    const { log } = handoffService.bus;
    await Promise.all(this.#contents.map((write) => handoffService.sealer.store(write)));
    const appending = [...groupBy(this.#commands, ({ partition }) => partition)].map(async ([partition, commands]) => {
      const records = commands.map(({ text }) => ({ value: text }));
      const end = await appendAll(log, TOPIC.commands, partition, records);
      return commands.map(({ id, isOutcome }) => ({ id, partition, offset: end - 1, isOutcome }));
    });
    const [written] = await Promise.all([
      Promise.all(appending),
      ...[...groupBy(this.#replies, ({ agent }) => agent)].map(([agent, replies]) =>
        agentTopics.send(
          this.#policy,
          { agent, partition: this.#origin.partition },
          replies.map(({ record }) => record),
        ),
      ),
      appendAll(
        log,
        TOPIC.deadLetters,
        0,
        this.#deadLetters.map((letter) => ({ value: JSON.stringify(letter) })),
      ),
    ]);
    for (const letter of this.#deadLetters) onDeadLetter?.(letter);
    return written.flat();
  }
}
