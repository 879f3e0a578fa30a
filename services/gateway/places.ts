// The places of one worker that waits over HTTP, and the leases that requests have put in them.
import { MAX_HANDOFF_BYTES } from '../../schemas/limits.ts';
import type { Recheck } from './handoff-service.ts';
import type { HeldLease } from './recent-claims.ts';
import type { PlaceOutcome, Waiter } from './waiting-workers.ts';

/** The most that one answer to a worker holds. */
export const MAX_ANSWER_BYTES = 2 * MAX_HANDOFF_BYTES;

export interface PlacesOptions extends Pick<Waiter, 'worker'> {
  recheck: Recheck;
  /** A place has been settled. */
  onSettled(): void;
  /** For a lease that may have been granted, and that will never reach the worker. */
  giveBack(held: HeldLease): void;
}

export class Places implements Waiter {
  readonly worker: Waiter['worker'];
  readonly recheck: Recheck;
  readonly #options: PlacesOptions;
  /** How many more requests may name this worker. */
  free = 0;
  /** The requests that have named it, and are not decided yet. */
  undecided = 0;
  /** Not yet handed to the worker. */
  readonly granted: HeldLease[] = [];
  /** The sizes of the undecided and the granted ones. */
  readonly #bytes = new Map<string, number>();
  #allBytes = 0;

  constructor(options: PlacesOptions) {
    this.worker = options.worker;
    this.recheck = options.recheck;
    this.#options = options;
  }

  reserve([, lease]: HeldLease, bytes: number): boolean {
    if (this.free <= 0 || this.#allBytes + bytes > MAX_ANSWER_BYTES) return false;
    this.free--;
    this.undecided++;
    this.#bytes.set(lease, bytes);
    this.#allBytes += bytes;
    return true;
  }

  settle(outcome: PlaceOutcome, held: HeldLease): void {
    this.undecided--;
    if (outcome === 'granted') this.granted.push(held);
    else {
      this.#forget(held);
      this.free++;
    }
    if (outcome === 'unknown') this.#options.giveBack(held);
    this.#options.onSettled();
  }

  /** Empties `granted`. */
  takeGranted(): HeldLease[] {
    const granted = this.granted.splice(0);
    for (const held of granted) this.#forget(held);
    return granted;
  }

  #forget([, lease]: HeldLease): void {
    this.#allBytes -= this.#bytes.get(lease) ?? 0;
    this.#bytes.delete(lease);
  }
}
