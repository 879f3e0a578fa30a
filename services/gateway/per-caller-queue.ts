import type { Runtime } from '../../bus/runtime.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Principal } from '../../schemas/primitives.ts';

/** How many undecided commands one caller may have, and so how many of them others may wait behind at the router. */
const MAX_RUNNING = 1000;
/** The same for outcomes, each of which may cost the router a read of the log. */
export const MAX_RUNNING_OUTCOMES = 50;
/** The bytes of one caller's running and queued commands: half of what the bus takes from all callers together. */
const MAX_BYTES = 32 * 1024 * 1024;
const MAX_QUEUED_MS = 10_000;

interface CallerLoad {
  running: number;
  bytes: number;
  queue: Set<() => void>;
}

function tooBusy(): PassdownError {
  return new PassdownError('rate_limited', 'This caller has too many commands on their way; slow down', {
    retry_after_seconds: 1,
  });
}

/** Makes a caller that sends faster than the router decides queue behind itself, and not in front of the others. */
export class PerCallerQueue {
  readonly #runtime: Runtime;
  readonly #maxRunning: number;
  readonly #loads = new Map<string, CallerLoad>();

  constructor(runtime: Runtime, maxRunning = MAX_RUNNING) {
    this.#maxRunning = maxRunning;
    this.#runtime = runtime;
  }

  /** Throws what `take` would reject with at once. */
  requireRoom({ kind, id }: Principal): void {
    if ((this.#loads.get(`${kind}:${id}`)?.bytes ?? 0) >= MAX_BYTES) throw tooBusy();
  }

  /** Rejects with `rate_limited`, and then `work` has not run. */
  async take<T>({ kind, id }: Principal, bytes: number, work: () => Promise<T>): Promise<T> {
    this.requireRoom({ kind, id });
    const key = `${kind}:${id}`;
    let load = this.#loads.get(key);
    if (!load) this.#loads.set(key, (load = { running: 0, bytes: 0, queue: new Set() }));
    load.bytes += bytes;
    try {
      if (load.running < this.#maxRunning) load.running++;
      else await this.#queue(load);
      try {
        return await work();
      } finally {
        const [next] = load.queue;
        if (next) next();
        else if (--load.running === 0) this.#loads.delete(key);
      }
    } finally {
      load.bytes -= bytes;
    }
  }

  /** Resolves when a command that has ended hands its place over. */
  #queue({ queue }: CallerLoad): Promise<void> {
    return new Promise((resolve, reject) => {
      const start = (): void => {
        queue.delete(start);
        cancel();
        resolve();
      };
      const cancel = this.#runtime.setTimer(MAX_QUEUED_MS, () => {
        queue.delete(start);
        reject(tooBusy());
      });
      queue.add(start);
    });
  }
}
