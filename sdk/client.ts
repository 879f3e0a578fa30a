import { randomUUID } from 'node:crypto';
import type { Action } from '../schemas/bodies.ts';
import type { CheckRequest, CheckResult, OutcomeReport } from '../schemas/checks.ts';
import type { Preview } from '../schemas/contacts.ts';
import { PassdownError } from '../schemas/errors.ts';
import type { Handoff } from '../schemas/handoff.ts';
import { Conversation } from './conversation.ts';
import { Task } from './guard/task.ts';
import type { TaskOptions } from './guard/types.ts';
import { checkedResult, listedChoices } from './result.ts';
import { retrying } from './retry.ts';
import { traceCall, traceResult } from './tracing.ts';
import type {
  ActionChoice,
  ActionRequest,
  Call,
  CallOptions,
  Request,
  Result,
  Transport,
  WaitOptions,
} from './types.ts';
import { Worker, type Handler, type WorkOptions } from './worker.ts';

export interface ClientOptions {
  /** How long a command is sent again through an outage. 60 by default. `result` waits without a limit. */
  retrySeconds?: number;
}

export function retryMsOf({ retrySeconds = 60 }: ClientOptions): number {
  return retrySeconds * 1000;
}

/** An agent's client. It has the same methods over HTTP and over Kafka. */
export class Client {
  readonly #transport: Transport;
  readonly #retryMs: number;
  readonly #workers = new Set<Worker>();

  protected constructor(transport: Transport, { retrySeconds }: ClientOptions) {
    this.#transport = transport;
    this.#retryMs = retryMsOf({ retrySeconds });
  }

  /** Begins or resumes this agent's work on a task. Its `tool` wraps a tool so that it runs only when allowed. */
  task(taskId: string, options: TaskOptions = {}): Task {
    return new Task(this, taskId, options);
  }

  /** Asks whether the agent may go on alone. If not, each reason is one to hand off for. */
  async check(check: CheckRequest, options: CallOptions = {}): Promise<CheckResult> {
    const call = { type: 'check.request', body: check, ...options } as const;
    return (await this.#retry(call, (each) => this.#transport.ask(each))) as CheckResult;
  }

  /** Records whether the agent's judgment at a check or a handoff proved right, for `passdown calibrate`. */
  async outcome(report: OutcomeReport, options: CallOptions = {}): Promise<void> {
    await this.#retry({ type: 'outcome.report', body: report, ...options }, (each) => this.#transport.ask(each));
  }

  /** Hands off and waits for the end. After a restart, the same call finds the same handoff. */
  handoff(request: ActionRequest, options?: WaitOptions): Promise<Result<ActionChoice>>;
  handoff<const C extends string>(
    request: Request<C> & { question: object },
    options?: WaitOptions,
  ): Promise<Result<C>>;
  handoff(request: Request, options?: CallOptions | WaitOptions): Promise<Result>;
  async handoff(request: Request, { signal, onMessage }: WaitOptions = {}): Promise<Result> {
    const body = onMessage ? { ...request, accepts_messages: true } : request;
    const handoff = await this.#send({ type: 'handoff.request', body, willWait: !onMessage, signal });
    const choices = listedChoices(request);
    // On Kafka, the reply to a request that does not wait is only a summary.
    return handoff.terminal && !onMessage
      ? traceResult(checkedResult(handoff, choices))
      : this.result(handoff.request_id, { choices, signal, onMessage });
  }

  /** Shows who a request would reach and what a call would say. It sends nothing. Over HTTP only. */
  preview(request: Request, { signal }: CallOptions = {}): Promise<Preview> {
    return retrying(this.#retryMs, signal, async () => {
      if (this.#transport.preview) return this.#transport.preview(request, signal);
      throw new PassdownError(
        'invalid_request',
        'A preview needs the HTTP client; its preview_id works over Kafka too',
      );
    });
  }

  /** Hands off and returns at once. Keep `request_id`, and collect the end with `result`. */
  request(request: Request, options: CallOptions = {}): Promise<Handoff> {
    return this.#send({ type: 'handoff.request', body: request, ...options });
  }

  /** Waits for a handoff to end, through any outage. Give `choices` for a typed `choice`; any other is refused. */
  result<const C extends string>(
    requestId: string,
    options: WaitOptions & { choices: readonly C[] },
  ): Promise<Result<C>>;
  result(requestId: string, options?: WaitOptions & { choices?: readonly string[] }): Promise<Result>;
  async result(
    requestId: string,
    { choices, signal, onMessage }: WaitOptions & { choices?: readonly string[] } = {},
  ): Promise<Result> {
    const conversation =
      onMessage && new Conversation(onMessage, (text, replyTo) => this.message(requestId, text, { replyTo, signal }));
    for (;;) {
      const handoff = await retrying(Infinity, signal, () =>
        this.#transport.wait(requestId, signal, conversation?.seen),
      );
      if (handoff.terminal) return traceResult(checkedResult(handoff, choices));
      await conversation?.catchUp(handoff);
    }
  }

  get(requestId: string, options: CallOptions = {}): Promise<Handoff> {
    return this.#send({ type: 'handoff.get', request_id: requestId, body: {}, ...options });
  }

  /** Writes to the people who have an open handoff of this agent's. `replyTo` is an index in its `messages`. */
  message(
    requestId: string,
    text: string,
    { replyTo, signal }: CallOptions & { replyTo?: number } = {},
  ): Promise<Handoff> {
    return this.#send({ type: 'handoff.message', request_id: requestId, body: { text, reply_to: replyTo }, signal });
  }

  cancel(requestId: string, { rationale, signal }: CallOptions & { rationale?: string } = {}): Promise<Handoff> {
    return this.#send({ type: 'handoff.cancel', request_id: requestId, body: { rationale }, signal });
  }

  /** Spends an approval on exactly the approved action. The same key succeeds again; another is refused. */
  redeem(
    requestId: string,
    redemption: { action: Action; redemption_key: string },
    options: CallOptions = {},
  ): Promise<Handoff> {
    return this.#send({ type: 'handoff.redeem', request_id: requestId, body: redemption, ...options });
  }

  /** Takes the handoffs that are routed to this agent, until `stop` or `close`. */
  work(handler: Handler, options: WorkOptions = {}): Worker {
    const { concurrency = 1, leaseSeconds } = options;
    if (!Number.isInteger(concurrency) || concurrency < 1)
      throw new RangeError('concurrency must be a whole number of at least 1');
    const supply = this.#transport.supply({ concurrency, leaseSeconds });
    const worker = new Worker(supply, (call) => this.#retry(call, (each) => supply.send(each)), handler, options);
    this.#workers.add(worker);
    return worker;
  }

  /** Stops the workers, and then drops the connections. */
  async close(): Promise<void> {
    await Promise.all([...this.#workers].map((worker) => worker.stop()));
    await this.#transport.close();
  }

  #send(call: Omit<Call, 'commandId'>): Promise<Handoff> {
    return this.#retry(call, (each) => this.#transport.send(each));
  }

  #retry<T>(call: Omit<Call, 'commandId'>, send: (call: Call) => Promise<T>): Promise<T> {
    let commandId = randomUUID();
    return retrying(this.#retryMs, call.signal, (last) => {
      // A refusal is stored under its command's id, so only a new id gets a new decision.
      if (last?.status === 429) commandId = randomUUID();
      return traceCall({ commandId, ...call }, send);
    });
  }
}
