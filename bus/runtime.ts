// Time, chance and logging are parameters, so that the same code runs on a simulated clock.
import { Fatal } from '../core/engine/fatal.ts';
import { timeAt } from '../core/engine/time.ts';
import type { Stamp } from '../core/intake/intake.ts';
import { PassdownError } from '../schemas/errors.ts';
import { fewRandomBytes } from './random.ts';

export { Fatal };

type LogMethod = (fields: object, message: string) => void;
export type Logger = Record<'debug' | 'info' | 'warn' | 'error', LogMethod>;

export interface Runtime {
  /** The wall clock, which may step either way. For times that are shown or stored. */
  now(): number;
  /** Milliseconds since some moment, on a clock that never steps. For timeouts and caches. */
  monotonic(): number;
  /** Returns the function that cancels it. */
  setTimer(ms: number, callback: () => void): () => void;
  /** 64 random hex digits. */
  random(): string;
  logger: Logger;
}

const MAX_TIMER_MS = 2 ** 31 - 1;
const MAX_BACKOFF_MS = 1000;

export function realRuntime(logger: Logger = { debug() {}, info() {}, warn() {}, error() {} }): Runtime {
  return {
    logger,
    now: () => Date.now(),
    monotonic: () => performance.now(),
    setTimer(ms, callback) {
      const timer = setTimeout(callback, Math.min(Math.max(ms, 0), MAX_TIMER_MS));
      return () => clearTimeout(timer);
    },
    random: () => fewRandomBytes(32).toString('hex'),
  };
}

export function stampOf(runtime: Runtime): Stamp {
  return { at: timeAt(runtime.now()), random: runtime.random() };
}

/** Resolves after the time, or at once when the signal aborts. */
export function sleep(runtime: Runtime, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const done = (): void => {
      cancel();
      signal?.removeEventListener('abort', done);
      resolve();
    };
    const cancel = runtime.setTimer(ms, done);
    signal?.addEventListener('abort', done);
  });
}

/** An error in a form that is safe to log: a library's error object may carry credentials or content. */
export function causeOf(error: unknown): { cause: string } {
  const { name = 'Error', message = '' } = error instanceof Error ? error : {};
  return { cause: error instanceof SyntaxError ? name : `${name}: ${message.slice(0, 300)}` };
}

/** An error's message without a server's address, for an answer that anyone may read. */
export function briefCauseOf(error: unknown): string {
  const message = error instanceof Error ? error.message : 'an unknown error';
  return message.replace(/\b(?:connect|read|write|getaddrinfo) (E[A-Z_]+).*/s, '$1').slice(0, 200);
}

/** Between half of `ms` and all of it, so that clients which failed together do not all come back together. */
export function jittered(runtime: Runtime, ms: number): number {
  return Math.ceil(ms * (1 - parseInt(runtime.random().slice(0, 4), 16) / 2 ** 17));
}

/** Runs a task until it succeeds. Rejects only when the signal aborts, or with an error that trying again cannot mend. */
export async function retryForever<T>(
  runtime: Runtime,
  what: string,
  signal: AbortSignal,
  task: () => Promise<T>,
): Promise<T> {
  for (let failures = 0; ; failures++) {
    signal.throwIfAborted();
    try {
      return await task();
    } catch (error) {
      if (error instanceof Fatal || (error instanceof PassdownError && !error.retryable)) throw error;
      if (failures % 20 === 2 && !signal.aborted)
        runtime.logger.warn({ ...causeOf(error), failures }, `cannot ${what}; trying again`);
      await sleep(runtime, jittered(runtime, Math.min(25 * 2 ** failures, MAX_BACKOFF_MS)), signal);
    }
  }
}

/** A sleep that others can cut short. A `wake` while nobody waits ends the next wait, so none is missed. */
export class WakeSignal {
  readonly #runtime: Runtime;
  #woken = false;
  #resolveWait: (() => void) | undefined;

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  readonly wake = (): void => {
    this.#woken = true;
    this.#resolveWait?.();
  };

  /** Resolves true if it was woken, and false if the time passed. One waiter at a time. */
  async wait(ms: number): Promise<boolean> {
    if (!this.#woken) {
      let cancel = (): void => {};
      await new Promise<void>((resolve) => {
        this.#resolveWait = resolve;
        cancel = this.#runtime.setTimer(ms, resolve);
      });
      cancel();
      this.#resolveWait = undefined;
    }
    const woken = this.#woken;
    this.#woken = false;
    return woken;
  }
}
