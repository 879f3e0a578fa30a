import type { Runtime } from '../runtime.ts';

/** Long enough for the event loop to poll its sockets between two turns. */
const PAUSE_MS = 2;
/** A turn that took longer was waiting for something, and the event loop was free meanwhile. */
const MAX_REST_MS = 250;

type Timing = Pick<Runtime, 'setTimer' | 'monotonic'>;

/** Ends a turn. A second call does nothing. */
export type EndTurn = () => void;

interface Waiter {
  bytes: number;
  start(): void;
}

/**
 * Admits work while its bytes fit, and alone what is larger than the whole. Each owner's work starts in order, and
 * owners take turns. Bytes come back a moment after their turn ends, so what the work returned has been used by then,
 * and the event loop has served others.
 */
export class FairQueue {
  readonly #runtime: Timing;
  readonly #restShare: number;
  readonly #most: { all: number; each: number };
  /** By owner, in the order in which they are served. */
  readonly #waiting = new Map<string, Set<Waiter>>();
  readonly #usedBy = new Map<string, number>();
  readonly #ended: [owner: string, bytes: number][] = [];
  #used = 0;

  /** `each` is the most bytes for one owner. After a turn its bytes rest for `restShare` of the time that it took. */
  constructor(runtime: Timing, all: number, each = all, restShare = 0) {
    this.#restShare = restShare;
    this.#runtime = runtime;
    this.#most = { all, each };
  }

  /** Rejects with the signal's reason if it aborts before the turn begins. */
  enter(owner: string, bytes: number, signal?: AbortSignal): Promise<EndTurn> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const queue = this.#waiting.get(owner) ?? new Set();
      const leave = (): void => {
        signal?.removeEventListener('abort', giveUp);
        if (queue.delete(waiter) && queue.size === 0) this.#waiting.delete(owner);
      };
      const giveUp = (): void => {
        leave();
        reject(signal?.reason);
        this.#admit();
      };
      const waiter = { bytes, start: () => (leave(), resolve(this.#begin(owner, bytes))) };
      signal?.addEventListener('abort', giveUp);
      this.#waiting.set(owner, queue.add(waiter));
      if (queue.size === 1) this.#admit();
    });
  }

  async run<T>(owner: string, bytes: number, work: () => Promise<T>): Promise<T> {
    const endTurn = await this.enter(owner, bytes);
    try {
      return await work();
    } finally {
      endTurn();
    }
  }

  #begin(owner: string, bytes: number): EndTurn {
    this.#count(owner, bytes);
    const began = this.#runtime.monotonic();
    const pause = (): void => {
      const restMs = Math.min((this.#runtime.monotonic() - began) * this.#restShare, MAX_REST_MS);
      this.#runtime.setTimer(Math.max(restMs, PAUSE_MS), () => this.#giveBack());
    };
    let open = true;
    return () => {
      // This timer runs when the current work has left the event loop, so the pause counts from there.
      if (open && this.#ended.push([owner, bytes]) === 1) this.#runtime.setTimer(0, pause);
      open = false;
    };
  }

  #giveBack(): void {
    for (const [owner, bytes] of this.#ended.splice(0)) this.#count(owner, -bytes);
    this.#admit();
  }

  /** Also sends the owner to the back of the line. */
  #count(owner: string, bytes: number): void {
    this.#used += bytes;
    const own = (this.#usedBy.get(owner) ?? 0) + bytes;
    if (own > 0) this.#usedBy.set(owner, own);
    else this.#usedBy.delete(owner);
    const queue = this.#waiting.get(owner);
    if (queue && this.#waiting.delete(owner)) this.#waiting.set(owner, queue);
  }

  /** An owner that went to the back of the line is met again in the same loop. */
  #admit(): void {
    for (const [owner, [next]] of this.#waiting) {
      const own = this.#usedBy.get(owner) ?? 0;
      if (!next || (own > 0 && own + next.bytes > this.#most.each)) continue;
      // Nobody overtakes for want of room, or a stream of small work could keep large work out for ever.
      if (this.#used > 0 && this.#used + next.bytes > this.#most.all) return;
      next.start();
    }
  }
}
