// How much JSON one process works on at a time, however many partitions and callers it has. The budgets count text.
// Parsed, text can take over twenty times as much: `{},` is three bytes, and 64 in memory.
import { MAX_BATCH_BYTES, MAX_HANDOFF_BYTES } from '../../schemas/limits.ts';
import type { Runtime } from '../runtime.ts';
import { FairQueue, type EndTurn } from './fair-queue.ts';

/** Work of up to this size never waits behind larger work. */
export const SMALL_WORK_BYTES = MAX_BATCH_BYTES;
/**
 * A large turn blocks the event loop, and a small command needs the loop about ten times on its way. With no rest
 * between large turns it would wait for one of them each time.
 */
export const REST_SHARE = 0.25;

/** One queue for small work, and one with room for a single handoff of the largest size. */
export class Budget {
  readonly #small: FairQueue;
  readonly #large: FairQueue;

  constructor(runtime: Runtime, smallBytes: number, restShare = 0) {
    this.#small = new FairQueue(runtime, smallBytes);
    this.#large = new FairQueue(runtime, MAX_HANDOFF_BYTES, MAX_HANDOFF_BYTES, restShare);
  }

  enter(owner: string, bytes: number, signal?: AbortSignal): Promise<EndTurn> {
    return this.#queueFor(bytes).enter(owner, bytes, signal);
  }

  run<T>(owner: string, bytes: number, work: () => Promise<T>): Promise<T> {
    return this.#queueFor(bytes).run(owner, bytes, work);
  }

  #queueFor(bytes: number): FairQueue {
    return bytes <= SMALL_WORK_BYTES ? this.#small : this.#large;
  }
}

/** Work inside one budget may wait for a budget further down this list, and never for its own or one above. */
export interface Budgets {
  /** Parsing and screening bodies, at either door. */
  intake: Budget;
  /** Deciding commands, and applying decisions in a rebuild. */
  router: Budget;
  /** Fetching contexts for a read, a message or an agent's record. */
  views: Budget;
  /** Reading large rows, to outline them. */
  rows: Budget;
  ledger: Budget;
}

export function budgetsOf(runtime: Runtime): Budgets {
  return {
    intake: new Budget(runtime, 2 * SMALL_WORK_BYTES, REST_SHARE),
    // The router does not rest, because a partition's small commands wait behind its large ones.
    router: new Budget(runtime, 4 * SMALL_WORK_BYTES),
    views: new Budget(runtime, 2 * SMALL_WORK_BYTES, REST_SHARE),
    rows: new Budget(runtime, SMALL_WORK_BYTES),
    // The ledger parses no event.
    ledger: new Budget(runtime, 8 * SMALL_WORK_BYTES),
  };
}
