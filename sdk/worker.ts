import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Answer, Fail, Pass } from '../schemas/bodies.ts';
import { PassdownError } from '../schemas/errors.ts';
import type { Grant, Handoff } from '../schemas/handoff.ts';
import { retrying } from './retry.ts';
import { traceWork } from './tracing.ts';
import type { Call, Supply } from './types.ts';

/** What a handler returns: one of an answer, a pass, a decline and a failure. */
export type Reaction =
  | { answer: Omit<Answer, 'lease' | 'action_hash' | 'args'> }
  | { pass: Omit<Pass, 'lease'> }
  | { decline: { rationale?: string } }
  | { fail: NonNullable<Fail['error']> };

export interface Job {
  /** Aborts when the work is no longer wanted: the lease was lost, the handoff ended, or the worker stops. */
  readonly signal: AbortSignal;
}

export type Handler = (handoff: Handoff, job: Job) => Reaction | Promise<Reaction>;

export interface WorkOptions {
  /** How many handoffs at once. 1 by default. */
  concurrency?: number;
  /** How soon the work of a dead worker is offered again. The policy's `lease` by default. */
  leaseSeconds?: number;
  /** Hears of a handler that threw, a refused reaction, or a worker that had to stop. By default it is printed. */
  onError?(error: unknown, handoff?: Handoff): void;
}

type Send = (call: Omit<Call, 'commandId'>) => Promise<unknown>;

function commandOf(reaction: Reaction, { action_hash }: Handoff): Pick<Call, 'type' | 'body'> {
  if ('answer' in reaction) return { type: 'handoff.answer', body: { ...reaction.answer, action_hash } };
  if ('pass' in reaction) return { type: 'handoff.pass', body: reaction.pass };
  if ('decline' in reaction) return { type: 'handoff.decline', body: reaction.decline };
  if ('fail' in reaction) return { type: 'handoff.fail', body: { error: reaction.fail } };
  throw new TypeError('A handler must return { answer }, { pass }, { decline } or { fail }');
}

const isConflict = (error: unknown): boolean => error instanceof PassdownError && error.status === 409;

/** A worker outlasts a suspension of its agent, and takes work again once an admin resumes it. */
function waitIfSuspended(error: unknown): never {
  const suspended = error instanceof PassdownError && error.code === 'suspended';
  throw suspended ? new PassdownError(error.code, error.message, error.extras, true) : error;
}

export class Worker {
  readonly #send: Send;
  readonly #handler: Handler;
  readonly #onError: NonNullable<WorkOptions['onError']>;
  readonly #stop = new AbortController();
  readonly #jobs = new Map<AbortController, Promise<void>>();
  readonly #taking: Promise<void>;
  /** The jobs that have a place. The others wait for the reply to their reaction. */
  readonly #placed = new Set<AbortController>();
  #onRoom = (): void => {};

  constructor(supply: Supply, send: Send, handler: Handler, { concurrency = 1, onError }: WorkOptions) {
    // In an outage every claim that is under way waits on this one signal.
    setMaxListeners(0, this.#stop.signal);
    this.#send = send;
    this.#handler = handler;
    this.#onError =
      onError ?? ((error, handoff) => console.error('passdown worker:', handoff?.request_id ?? '', error));
    this.#taking = this.#take(supply, concurrency)
      .catch((error: unknown) => (this.#stop.signal.aborted ? undefined : this.#onError(error)))
      .finally(() => supply.close());
  }

  /** Takes no more, and lets running handlers finish. After the grace they are aborted, and their leases run out. */
  async stop({ graceSeconds = 30 }: { graceSeconds?: number } = {}): Promise<void> {
    this.#stop.abort();
    this.#onRoom();
    await this.#taking;
    const finished = new AbortController();
    await Promise.race([Promise.all(this.#jobs.values()), sleep(graceSeconds * 1000, 0, finished).catch(() => {})]);
    finished.abort();
    for (const job of this.#jobs.keys()) job.abort();
  }

  async #take(supply: Supply, concurrency: number): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      if (this.#placed.size >= concurrency) {
        await new Promise<void>((resolve) => (this.#onRoom = resolve));
        // Jobs tend to end together, and one claim can then fill all their places.
        await nextTurn();
        continue;
      }
      const take = (): Promise<Grant[]> => supply.take(concurrency - this.#placed.size, signal).catch(waitIfSuspended);
      for (const grant of await retrying(Infinity, signal, take)) {
        const job = new AbortController();
        const free = (): void => {
          if (!this.#placed.delete(job)) return;
          supply.freed();
          this.#onRoom();
        };
        // The next request may follow this answer at once, and should find the place free. Answers must not pile up, though.
        const onReaction = (): void => (this.#jobs.size - this.#placed.size < concurrency ? free() : undefined);
        this.#placed.add(job);
        this.#jobs.set(
          job,
          traceWork(grant.handoff, () => this.#run(grant, job, onReaction)).finally(
            () => (this.#jobs.delete(job), free()),
          ),
        );
      }
    }
  }

  async #run({ handoff, lease, lease_expires_at }: Grant, job: AbortController, onReaction: () => void): Promise<void> {
    const send = ({ type, body }: Pick<Call, 'type' | 'body'>): Promise<unknown> =>
      this.#send({ type, request_id: handoff.request_id, body: { ...body, lease }, quiet: true });
    // Both times are the server's, so this machine's clock does not matter.
    const leaseMs = Date.parse(lease_expires_at) - Date.parse(handoff.last_updated_at);
    let beating = false;
    const heart = setInterval(
      () => {
        if (job.signal.aborted) return clearInterval(heart);
        if (beating) return;
        beating = true;
        void send({ type: 'handoff.heartbeat', body: {} })
          .catch((error: unknown) => isConflict(error) && job.abort(error))
          .finally(() => (beating = false));
      },
      Math.max(leaseMs / 3, 50),
    );
    let reacted = false;
    try {
      const command = commandOf(await this.#handler(handoff, job), handoff);
      reacted = true;
      onReaction();
      if (!job.signal.aborted) await send(command);
    } catch (error) {
      if (job.signal.aborted) return;
      this.#onError(error, handoff);
      const refusal = reacted && error instanceof PassdownError ? error : undefined;
      if (refusal?.retryable || isConflict(refusal)) return;
      // The source is told at once. A thrown message may hold anything, so it stays in this process.
      const message = refusal ? `The worker's reaction was refused: ${refusal.message}` : 'The worker’s handler threw';
      const failure = { code: refusal ? 'invalid_reaction' : 'handler_error', message, retryable: !refusal };
      await send({ type: 'handoff.fail', body: { error: failure } }).catch(() => {});
    } finally {
      clearInterval(heart);
    }
  }
}
