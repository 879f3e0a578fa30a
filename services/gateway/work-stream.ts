// One worker's stream of grants. Its free places come back in `worker.wait` calls, to whichever gateway.
import type { Writable } from 'node:stream';
import { causeOf, WakeSignal } from '../../bus/runtime.ts';
import { INDEX } from '../../core/engine/indexes.ts';
import { requireNotSuspended } from '../../core/policy/in-force.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Actor } from '../../schemas/primitives.ts';
import type { StreamLine, WaitingOnStream } from '../../schemas/workers.ts';
import type { Claimer } from './claims.ts';
import { RECHECK_MS, type HandoffService, type Recheck } from './handoff-service.ts';
import { Places } from './places.ts';
import type { HeldLease } from './recent-claims.ts';
import { jsonWithHandoff } from './views.ts';

/** A worker speaks every 3 s. */
const SILENCE_MS = 10_000;
/** For one line, which can be megabytes. */
const MAX_WRITE_MS = 60_000;

export interface StreamTerms {
  actor: Actor;
  lease_seconds: number | undefined;
  recheck: Recheck;
}

export class WorkStream {
  readonly id: string;
  readonly #handoffService: HandoffService;
  readonly #claimer: Claimer;
  readonly #terms: StreamTerms;
  readonly #out: Writable;
  readonly #places: Places;
  readonly #wakeClaims: WakeSignal;
  readonly #wakeGrants: WakeSignal;
  /** Written, and not yet known to have arrived. Oldest first. */
  readonly #unconfirmed: HeldLease[] = [];
  #received = 0;
  /** How many grants the worker has allowed since the start. */
  #limit = 0;
  /** Whether older work waits that has no place yet. New requests then get none. */
  #behind = true;
  #heardAt: number;
  #over = false;
  #left = false;

  constructor(handoffService: HandoffService, claimer: Claimer, terms: StreamTerms, out: Writable) {
    const { runtime } = handoffService.bus;
    const { actor, lease_seconds, recheck } = terms;
    this.id = runtime.random().slice(0, 32);
    this.#handoffService = handoffService;
    this.#claimer = claimer;
    this.#terms = terms;
    this.#out = out;
    this.#heardAt = runtime.monotonic();
    this.#wakeClaims = new WakeSignal(runtime);
    this.#wakeGrants = new WakeSignal(runtime);
    this.#places = new Places({
      worker: { actor, lease_seconds },
      recheck,
      onSettled: this.#wakeGrants.wake,
      giveBack: this.#giveBack,
    });
  }

  /** Resolves once it has ended, and every place is settled. Whatever ended it, the worker learns by connecting again. */
  async run(): Promise<void> {
    const index = INDEX.waiting('agent', this.#terms.actor.id);
    const stop = this.#handoffService.bus.notices.on(`index/${index}`, this.#wakeClaims.wake);
    this.#out.write(`${JSON.stringify({ id: this.id, claims: [] } satisfies StreamLine)}\n`);
    await Promise.all([this.#claimOlderWork().catch(this.#fail), this.#handOverGrants()]);
    stop();
    this.#out.end();
  }

  get hasUnconfirmed(): boolean {
    return this.#unconfirmed.length > 0;
  }

  /** Grants nothing more. What is already on its way is still written, if the connection takes it. */
  readonly end = (): void => {
    this.#over = true;
    this.#relist();
    this.#wakeClaims.wake();
    this.#wakeGrants.wake();
  };

  /** Statements may overtake each other. A worker never takes a place back, so the highest counts. */
  hear({ places, received, leaving }: WaitingOnStream): void {
    this.#heardAt = this.#handoffService.bus.runtime.monotonic();
    const confirmed = this.#unconfirmed.splice(0, received - this.#received).length;
    this.#received += confirmed;
    if (leaving) {
      this.#left = true;
      this.#unconfirmed.splice(0).forEach(this.#giveBack);
      return this.end();
    }
    const more = Math.min(received, this.#received) + places - this.#limit;
    if (more <= 0) return;
    this.#limit += more;
    this.#places.free += more;
    if (this.#behind) this.#wakeClaims.wake();
    else this.#relist();
  }

  async #claimOlderWork(): Promise<void> {
    const { actor, lease_seconds, recheck } = this.#terms;
    const { runtime } = this.#handoffService.bus;
    const places = this.#places;
    const tried = new Set<string>();
    while (!this.#over) {
      if (runtime.monotonic() - this.#heardAt > SILENCE_MS) return this.end();
      await recheck();
      requireNotSuspended(await this.#handoffService.policy(), actor);
      const limit = places.free + 1;
      const waiting = await this.#claimer.waitingFor(actor, limit, tried);
      const ids = this.#over ? [] : waiting.slice(0, places.free);
      places.free -= ids.length;
      this.#behind = waiting.length === limit || waiting.length > ids.length;
      this.#relist();
      if (ids.length === 0) {
        await this.#wakeClaims.wait(RECHECK_MS);
        tried.clear();
        continue;
      }
      const leases = await this.#claimer.claimSome(actor, ids, lease_seconds, tried);
      places.free += ids.length - leases.length;
      if (leases.length === 0) continue;
      tried.clear();
      await this.#send(leases);
    }
  }

  async #handOverGrants(): Promise<void> {
    const places = this.#places;
    while (!this.#over || places.undecided > 0 || places.granted.length > 0) {
      const woken = places.granted.length > 0 || (await this.#wakeGrants.wait(RECHECK_MS));
      // An empty line shows the worker, and any proxy, that the connection is alive.
      if (!woken || places.granted.length > 0) await this.#send(places.takeGranted());
      if (!this.#behind) this.#relist();
      else if (places.free > 0) this.#wakeClaims.wake();
    }
  }

  /** Resolves once the connection has room for more, so a slow reader has at most two lines in memory. */
  async #send(leases: HeldLease[]): Promise<void> {
    const out = this.#out;
    const claims = await this.#claimer.grantsOf(this.#terms.actor, leases, 'json').catch(this.#fail);
    if (!claims || this.#left || out.destroyed) return leases.forEach(this.#giveBack);
    this.#unconfirmed.push(...leases);
    const grants = claims.map(({ handoff, ...lease }) => jsonWithHandoff(lease, handoff));
    if (out.write(`{"claims":[${grants.join()}]}\n`)) return;
    await new Promise<void>((resolve) => {
      const done = (): void => (cancel(), out.off('drain', done).off('close', done), resolve());
      const cancel = this.#handoffService.bus.runtime.setTimer(MAX_WRITE_MS, () => (this.end(), out.destroy()));
      out.on('drain', done).on('close', done);
    });
  }

  #relist(): void {
    const { waitingWorkers } = this.#handoffService;
    if (this.#over || this.#behind) waitingWorkers.remove(this.#places);
    else if (this.#places.free > 0) waitingWorkers.add(this.#places);
  }

  readonly #fail = (error: unknown): void => {
    if (!(error instanceof PassdownError))
      this.#handoffService.bus.runtime.logger.error(causeOf(error), 'work stream failed');
    this.end();
  };

  readonly #giveBack = (held: HeldLease): void => this.#claimer.giveBack(this.#terms.actor, held);
}
