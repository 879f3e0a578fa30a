import { randomUUID } from 'node:crypto';
import { refusedByBroker } from '../../bus/kafka/connection.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import type { Log } from '../../bus/ports.ts';
import { Fatal, type Runtime } from '../../bus/runtime.ts';
import { merged } from '../../core/engine/merged.ts';
import { isRequestId, partitionOfRequest, partitionOfTask, requestIdOf } from '../../core/handoffs/ids.ts';
import type { HandoffRequest } from '../../schemas/bodies.ts';
import type { CheckResult } from '../../schemas/checks.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Handoff } from '../../schemas/handoff.ts';
import { LARGE_BODY_BYTES, MAX_HANDOFF_BYTES } from '../../schemas/limits.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import type { WaitingOnKafka } from '../../schemas/workers.ts';
import { LargeCalls } from '../large-calls.ts';
import type { Call, Supply, SupplyTerms, Transport } from '../types.ts';
import { Mailbox, messageKey } from './mailbox.ts';
import { followOffers } from './offers.ts';
import { KafkaSupply, type WorkerLine } from './supply.ts';

const REPLY_TIMEOUT_MS = 10_000;
/** A large record waits for its turn on the topic, where a second copy would only make everything wait longer. */
const LARGE_REPLY_TIMEOUT_MS = 60_000;
/** A result is pushed. Asking again now and then covers a process that was paused past the topic's retention. */
const ASK_AGAIN_MS = 300_000;

function kafkaError(error: unknown): PassdownError {
  if (error instanceof PassdownError) return error;
  const refusal = error instanceof Fatal ? error : refusedByBroker(error);
  return new PassdownError(
    refusal ? 'forbidden' : 'unavailable',
    refusal?.message ?? `Kafka: ${(error as Error).message}`,
  );
}

/** All that a worker says of its places goes to one partition, so that one gateway hears it, and in order. */
function partitionOfWorker({ id }: WaitingOnKafka, partitions: number): number {
  return parseInt(id.slice(0, 8), 16) % partitions;
}

export class KafkaTransport implements Transport {
  readonly #log: Log;
  readonly #runtime: Runtime;
  readonly #agent: string;
  #opened: Promise<{ mailbox: Mailbox; partitions: number }> | undefined;
  readonly #large = new LargeCalls();
  #closed = false;

  constructor(log: Log, runtime: Runtime, agent: string) {
    this.#log = log;
    this.#runtime = runtime;
    this.#agent = agent;
  }

  async send(call: Call): Promise<Handoff> {
    if (call.type !== 'handoff.request') return (await this.#exchange(call)).handoff as Handoff;
    const { task_id, idempotency_key } = call.body as HandoffRequest;
    const request_id = requestIdOf(this.#agent, String(task_id), String(idempotency_key));
    if (call.willWait) return this.#untilResult(merged(call, { request_id }));
    return (await this.#exchange(merged(call, { request_id }))).handoff as Handoff;
  }

  async ask(call: Call): Promise<CheckResult | undefined> {
    return (await this.#exchange(call)).check;
  }

  wait(request_id: string, signal?: AbortSignal, messagesSeen?: number): Promise<Handoff> {
    return this.#untilResult(
      { type: 'handoff.get', request_id, body: {}, commandId: randomUUID(), signal },
      messagesSeen,
    );
  }

  supply(terms: SupplyTerms): Supply {
    const line: WorkerLine = {
      exchange: (call, waiting) => this.#exchange(call, waiting),
      followOffers: (listener) => followOffers(this.#log, this.#runtime, TOPIC.agent(this.#agent), listener),
      listen: async (id, listener) => (await this.#open()).mailbox.listen([id], (record) => record && listener(record)),
      say: async (waiting, reply) => {
        const value = Buffer.from(JSON.stringify({ type: 'worker.wait', command_id: reply?.commandId, waiting }));
        if (reply) return this.#post({ ...reply, body: {} }, value, REPLY_TIMEOUT_MS, waiting);
        const { partitions } = await this.#open();
        return this.#log.append(TOPIC.requestsOf(this.#agent), partitionOfWorker(waiting, partitions), [{ value }]);
      },
    };
    return new KafkaSupply(line, this.#runtime, terms);
  }

  async close(): Promise<void> {
    this.#closed = true;
    (await this.#opened?.catch(() => undefined))?.mailbox.close();
    await this.#log.close();
  }

  async #untilResult(call: Call, messagesSeen?: number): Promise<Handoff> {
    const id = call.request_id as string;
    const result = (await this.#open()).mailbox.expect(id, ...(messagesSeen === undefined ? [] : [messageKey(id)]));
    try {
      const handoff = (await this.#exchange(call)).handoff as Handoff;
      // The reply to a request is only a summary, and its result follows even if it has already ended.
      if (handoff.terminal && call.type === 'handoff.get') return handoff;
      if ((handoff.messages?.length ?? 0) > (messagesSeen ?? Infinity)) return handoff;
      const pushed = await result.arrival(handoff.terminal ? REPLY_TIMEOUT_MS : ASK_AGAIN_MS, call.signal);
      return pushed?.handoff ?? { ...handoff, terminal: false };
    } finally {
      result.forget();
    }
  }

  async #exchange(call: Call, waiting?: WaitingOnKafka): Promise<AgentRecord> {
    const { type, request_id, body, commandId, traceparent, signal } = call;
    if (type.startsWith('handoff.') && !isRequestId(request_id ?? ''))
      throw new PassdownError('not_found', 'There is no such handoff');
    const value = Buffer.from(
      JSON.stringify({
        type,
        command_id: commandId,
        request_id,
        source_agent: this.#agent,
        traceparent,
        waiting,
        ...body,
      }),
    );
    // A large record waits for its turn, and what it said of the worker's places would be out of date by then.
    if (waiting && value.length > LARGE_BODY_BYTES) return this.#exchange(call);
    if (value.length > MAX_HANDOFF_BYTES) throw new PassdownError('too_large', 'The body is over the limit of 4 MiB');
    if (value.length <= LARGE_BODY_BYTES) return this.#post(call, value, REPLY_TIMEOUT_MS, waiting);
    const timeoutMs = LARGE_REPLY_TIMEOUT_MS * (1 + Math.random() / 2);
    return this.#large.send(value.length, signal, () => this.#post(call, value, timeoutMs));
  }

  async #post(
    { request_id, body, commandId, signal }: Omit<Call, 'type'>,
    value: Buffer,
    timeoutMs: number,
    waiting?: WaitingOnKafka,
  ): Promise<AgentRecord> {
    const { mailbox, partitions } = await this.#open();
    const expected = mailbox.expect(commandId);
    try {
      // Any partition will do for what has no handoff. With its task's, the gateway passes a batch on in one piece.
      const { task_id } = (body ?? {}) as { task_id?: unknown };
      const partition = waiting
        ? partitionOfWorker(waiting, partitions)
        : request_id
          ? partitionOfRequest(request_id, partitions)
          : partitionOfTask(typeof task_id === 'string' ? task_id : commandId, partitions);
      await this.#log.append(TOPIC.requestsOf(this.#agent), partition, [{ value }]);
      const reply = await expected.arrival(timeoutMs, signal);
      if (!reply)
        throw new PassdownError('timeout', 'No reply came in time. The outcome is unknown: send the same again');
      if (reply.error) throw PassdownError.from(reply.error);
      return reply;
    } catch (error) {
      throw kafkaError(error);
    } finally {
      expected.forget();
    }
  }

  #open(): Promise<{ mailbox: Mailbox; partitions: number }> {
    if (this.#closed) return Promise.reject(new Error('The client is closed'));
    const open = async (): Promise<{ mailbox: Mailbox; partitions: number }> => {
      const partitions = await this.#log.partitionsOf(TOPIC.requestsOf(this.#agent));
      const own = partitions && (await this.#log.partitionsOf(TOPIC.agent(this.#agent)));
      if (!own)
        throw new PassdownError(
          'unavailable',
          `${this.#agent} has no topics yet. Is it in the policy, and is the prefix right?`,
        );
      return { partitions, mailbox: await Mailbox.open(this.#log, TOPIC.agent(this.#agent), own) };
    };
    return (this.#opened ??= open().catch((error: unknown) => {
      this.#opened = undefined;
      throw kafkaError(error);
    }));
  }
}
