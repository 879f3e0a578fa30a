// The workers that have said, on one partition of a requests topic, that they wait.
import { LRUCache } from 'lru-cache';
import type { Runtime } from '../../../bus/runtime.ts';
import type { Actor } from '../../../schemas/primitives.ts';
import type { WaitingOnKafka } from '../../../schemas/workers.ts';
import type { PlaceOutcome, Waiter, WaitingWorkers } from '../waiting-workers.ts';

const MAX_WORKERS = 10_000;
/** A worker speaks every second. One that has been silent for this long is given nothing more. */
const SILENCE_MS = 3000;
/** A grant that has not arrived by then fills no place, so that a lost one cannot block its worker for ever. */
const ARRIVAL_MS = 15_000;

class KafkaWorker implements Waiter {
  readonly worker: Waiter['worker'];
  readonly #runtime: Runtime;
  readonly #list: WaitingWorkers;
  #places = 0;
  #received = 0;
  /** The requests that have named it, less those that turned out not to be granted. */
  #named = 0;
  #namedAt = -Infinity;
  #silentAt = -Infinity;

  constructor(runtime: Runtime, list: WaitingWorkers, worker: Waiter['worker']) {
    this.#runtime = runtime;
    this.#list = list;
    this.worker = worker;
  }

  /** Below zero if more grants are on their way than it has places for. */
  get free(): number {
    return this.#places - Math.max(0, this.#named - this.#received);
  }

  hear({ places, received }: WaitingOnKafka, ageMs: number): void {
    if (received < this.#received) return;
    const now = this.#runtime.monotonic();
    this.#named = now - this.#namedAt > ARRIVAL_MS ? received : Math.max(this.#named, received);
    [this.#places, this.#received, this.#silentAt] = [places, received, now + SILENCE_MS - ageMs];
    if (this.free > 0) this.#list.add(this);
  }

  reserve(): boolean {
    const now = this.#runtime.monotonic();
    if (this.free <= 0 || now >= this.#silentAt) return false;
    this.#named++;
    this.#namedAt = now;
    return true;
  }

  /** The router sends the grant. If that comes too late to find a place, the worker gives it back. */
  settle(outcome: PlaceOutcome): void {
    if (outcome === 'granted') return;
    this.#named--;
    if (this.free > 0) this.#list.add(this);
  }

  forget(): void {
    this.#places = 0;
    this.#list.remove(this);
  }
}

export class DoorWorkers {
  readonly #runtime: Runtime;
  readonly #list: WaitingWorkers;
  readonly #workers = new LRUCache<string, KafkaWorker>({
    maxSize: MAX_WORKERS,
    sizeCalculation: () => 1,
    dispose: (worker) => worker.forget(),
  });

  constructor(runtime: Runtime, list: WaitingWorkers) {
    this.#runtime = runtime;
    this.#list = list;
  }

  /** Returns false if the grants that are on their way to this worker need more places than it has left. */
  hear(actor: Actor, waiting: WaitingOnKafka, sentAtMs: number): boolean {
    const { id, lease_seconds } = waiting;
    const key = `${actor.id}/${id}`;
    let worker = this.#workers.get(key);
    if (!worker) {
      worker = new KafkaWorker(this.#runtime, this.#list, { actor, lease_seconds, reply_to: id });
      this.#workers.set(key, worker);
    }
    // A record from a backlog says nothing of who waits now.
    worker.hear(waiting, Math.max(0, this.#runtime.now() - sentAtMs));
    return worker.free >= 0;
  }

  /** For when another gateway takes the partition over. */
  close(): void {
    this.#workers.clear();
  }
}
