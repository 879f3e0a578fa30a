// The workers that wait at this gateway with a free place. A request names one, and is then granted to it by its own
// decision. The list is only a hint: without it, work is offered and claimed.
import type { Bus } from '../../bus/bus.ts';
import type { PreparedCommand } from '../../core/intake/intake.ts';
import { likelyAgentOf, NAMED_WORKER_VERSION, withWorker } from '../../core/intake/waiting-worker.ts';
import type { NamedWorker, Reply } from '../../schemas/commands.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { HeldLease } from './recent-claims.ts';

/** What became of a place. It is `unknown` if no decision came in time. */
export type PlaceOutcome = 'granted' | 'unused' | 'unknown';

export interface Waiter {
  readonly worker: Omit<NamedWorker, 'lease'>;
  /** Sets a place aside for a request of this size. False if it has none. */
  reserve(held: HeldLease, bytes: number): boolean;
  /** Rejects if the worker's token no longer holds. */
  recheck?(): Promise<unknown>;
  /** Called once for each place that was set aside. */
  settle(outcome: PlaceOutcome, held: HeldLease): void;
}

export interface Reservation {
  /** The request, with the worker named in it. */
  prepared: PreparedCommand;
  /** Call it once, with the request's reply, or with none if its outcome is unknown. */
  settle(reply: Reply | undefined): void;
}

export class WaitingWorkers {
  readonly #bus: Bus;
  /** By agent, and in the order of their turns. */
  readonly #waiters = new Map<string, Set<Waiter>>();

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  /** A waiter that refuses a request is taken off the list, so add it again whenever it gains a place. */
  add(waiter: Waiter): void {
    const { id } = waiter.worker.actor;
    this.#waiters.set(id, (this.#waiters.get(id) ?? new Set()).add(waiter));
  }

  remove(waiter: Waiter): void {
    const { id } = waiter.worker.actor;
    const waiters = this.#waiters.get(id);
    if (waiters?.delete(waiter) && waiters.size === 0) this.#waiters.delete(id);
  }

  /** Undefined unless this is a request for which a worker waits. */
  async reserve(prepared: PreparedCommand, policy: Policy): Promise<Reservation | undefined> {
    const { type, request_id = '', bytes = 0 } = prepared.command;
    if (type !== 'handoff.request' || this.#waiters.size === 0) return undefined;
    const agent = likelyAgentOf(prepared, policy);
    if (agent === undefined || !this.#waiters.has(agent)) return undefined;
    if (!(await this.#bus.inForce.hasRules(NAMED_WORKER_VERSION).catch(() => false))) return undefined;
    // The lease is new for each place, so no repeat of the request can hand it to a second worker.
    const lease = this.#bus.runtime.random().slice(0, 32);
    const held: HeldLease = [request_id, lease];
    const waiter = this.#nextWithRoom(agent, held, bytes);
    if (!waiter) return undefined;
    try {
      await waiter.recheck?.();
    } catch {
      waiter.settle('unused', held);
      this.remove(waiter);
      return undefined;
    }
    return {
      prepared: withWorker(prepared, { lease, ...waiter.worker }),
      settle: (reply) => waiter.settle(!reply ? 'unknown' : reply.worker_lease === lease ? 'granted' : 'unused', held),
    };
  }

  #nextWithRoom(agent: string, held: HeldLease, bytes: number): Waiter | undefined {
    for (const waiter of this.#waiters.get(agent) ?? []) {
      this.remove(waiter);
      if (!waiter.reserve(held, bytes)) continue;
      this.add(waiter);
      return waiter;
    }
    return undefined;
  }
}
