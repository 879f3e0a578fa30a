import { WakeSignal } from '../../bus/runtime.ts';
import type { HandoffOutline } from '../../bus/store/outline.ts';
import { INDEX } from '../../core/engine/indexes.ts';
import { requireNotSuspended } from '../../core/policy/in-force.ts';
import type { Claims } from '../../schemas/bodies.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Grant } from '../../schemas/handoff.ts';
import { GIVE_BACK_SECONDS } from '../../schemas/limits.ts';
import type { Actor } from '../../schemas/primitives.ts';
import { RECHECK_MS, type HandoffService, type OnGone, type Recheck } from './handoff-service.ts';
import { MAX_ANSWER_BYTES, Places } from './places.ts';
import { RecentClaims, type HeldLease } from './recent-claims.ts';
import { viewsOf, type Form, type ViewAs } from './views.ts';

type GrantAs<F extends Form> = Omit<Grant, 'handoff'> & { handoff: ViewAs[F] };

/** Finds work for agents that poll over HTTP. The index is a hint; the claim on the handoff's own partition decides. */
export class Claimer {
  readonly #handoffService: HandoffService;
  /** The handoffs that this gateway is claiming now, so that its pollers do not race each other. */
  readonly #taking = new Set<string>();
  readonly #recent: RecentClaims;

  constructor(handoffService: HandoffService) {
    this.#handoffService = handoffService;
    this.#recent = new RecentClaims(handoffService.bus.notices);
  }

  /** A call that repeats a `repeatKey` gets that call's leases again, renewed, if any still holds. */
  async claim(actor: Actor, wanted: Claims, onGone: OnGone, recheck: Recheck, repeatKey?: string): Promise<Grant[]> {
    if (!repeatKey) return this.#find(actor, wanted, onGone, recheck);
    const held = this.#recent.recall(actor.id, repeatKey).slice(0, wanted.max ?? 1);
    const renewed = await Promise.all(held.map(([id, lease]) => this.#take(actor, id, wanted.lease_seconds, lease)));
    const grants = await this.grantsOf(
      actor,
      renewed.filter((lease) => lease !== undefined),
    );
    if (grants.length > 0) return grants;
    return this.#find(actor, wanted, onGone, recheck, (leases) => {
      if (leases.length > 0) this.#recent.remember(actor.id, repeatKey, leases);
    });
  }

  async #find(
    actor: Actor,
    { max = 1, wait_seconds = 0, lease_seconds }: Claims,
    onGone: OnGone,
    recheck: Recheck,
    remember?: (leases: HeldLease[]) => void,
  ): Promise<Grant[]> {
    const { bus, waitingWorkers } = this.#handoffService;
    const { runtime, notices } = bus;
    const wakeSignal = new WakeSignal(runtime);
    const until = runtime.monotonic() + wait_seconds * 1000;
    const lost = new Set<string>();
    const giveBack = (held: HeldLease): void => this.giveBack(actor, held);
    const places = new Places({ worker: { actor, lease_seconds }, recheck, onSettled: wakeSignal.wake, giveBack });
    let [over, gone] = [false, false];
    const stops = [
      notices.on(`index/${INDEX.waiting('agent', actor.id)}`, wakeSignal.wake),
      onGone((closing) => (([over, gone] = [true, gone || !closing]), wakeSignal.wake())),
    ];
    try {
      while (!over) {
        requireNotSuspended(await this.#handoffService.policy(), actor);
        const ids = await this.waitingFor(actor, max, lost);
        if (ids.length > 0) {
          const leases = await this.claimSome(actor, ids, lease_seconds, lost);
          // Before the views, which fail while the store or the vault is away.
          remember?.(leases);
          const grants = await this.grantsOf(actor, leases);
          if (grants.length > 0) return grants;
          continue;
        }
        if (runtime.monotonic() >= until) break;
        // New requests may have these places only while no older work waits.
        places.free = max;
        waitingWorkers.add(places);
        await wakeSignal.wait(Math.min(RECHECK_MS, until - runtime.monotonic()));
        waitingWorkers.remove(places);
        while (places.undecided > 0) await wakeSignal.wait(RECHECK_MS);
        if (gone) break;
        await recheck();
        const grants = await this.grantsOf(actor, places.granted);
        const granted = places.takeGranted();
        remember?.(granted);
        if (grants.length > 0) return grants;
        lost.clear();
      }
      return [];
    } finally {
      stops.forEach((stop) => stop());
      places.takeGranted().forEach(giveBack);
    }
  }

  /** The oldest handoffs that wait for this agent, less those in `lost` and those that this gateway is claiming. */
  async waitingFor(actor: Actor, max: number, lost: ReadonlySet<string>): Promise<string[]> {
    const limit = max + this.#taking.size + lost.size;
    const indexEntries = await this.#handoffService.bus.rows.merged([INDEX.waiting('agent', actor.id)], { limit });
    const ids = indexEntries.map(({ id }) => id).filter((id) => !this.#taking.has(id) && !lost.has(id));
    return ids.slice(0, max);
  }

  /** Claims as many of these as fit in one answer, and adds all that it tried to `tried`. Rejects only if it got none. */
  async claimSome(actor: Actor, ids: string[], seconds: number | undefined, tried: Set<string>): Promise<HeldLease[]> {
    const fitting = await this.#reserve(ids.filter((id) => !this.#taking.has(id)));
    const results = await Promise.allSettled(fitting.map((id) => this.#take(actor, id, seconds)));
    for (const id of fitting) tried.add(id);
    const leases = results.flatMap((result) => (result.status === 'fulfilled' && result.value ? [result.value] : []));
    if (leases.length === 0) for (const result of results) if (result.status === 'rejected') throw result.reason;
    return leases;
  }

  async grantsOf<F extends Form = 'opened'>(who: Actor, leases: HeldLease[], form?: F): Promise<GrantAs<F>[]> {
    if (leases.length === 0) return [];
    const { bus } = this.#handoffService;
    // A row that has just been claimed is there, and its holder is a party.
    const outlines = (await bus.rows.outlines(leases.map(([id]) => id))) as HandoffOutline[];
    const policy = await this.#handoffService.policy();
    const views = await viewsOf(bus, outlines, { who, policy, detail: 'full', form });
    return leases.map(([, lease], index) => {
      const { lease: current, updated_at } = outlines[index] as HandoffOutline;
      const lease_expires_at = (current?.token === lease && current.expires_at) || updated_at;
      return { lease, lease_expires_at, handoff: views[index] as ViewAs[F] };
    });
  }

  /** Ends a lease that its worker will never hear of. If this fails too, the lease runs out. */
  giveBack(actor: Actor, [request_id, lease]: HeldLease): void {
    const body = { lease, lease_seconds: GIVE_BACK_SECONDS };
    this.#handoffService.submit({ type: 'handoff.heartbeat', actor, request_id, body }).catch(() => {});
  }

  /** The first of these handoffs that fit in one answer, and at least one. Other pollers here then skip them. */
  async #reserve(ids: string[]): Promise<string[]> {
    ids.forEach((id) => this.#taking.add(id));
    let fitting: string[] = [];
    try {
      const handoffs =
        ids.length > 1 ? await Promise.all(ids.map((id) => this.#handoffService.bus.rows.outline(id))) : [];
      let bytes = 0;
      fitting = ids.filter((_, index) => (bytes += handoffs[index]?.bytes ?? 0) <= MAX_ANSWER_BYTES);
      return fitting;
    } finally {
      ids.slice(fitting.length).forEach((id) => this.#taking.delete(id));
    }
  }

  /** Claims a handoff, or renews the lease `held`. Undefined if another worker was first, or the handoff has moved on. */
  async #take(
    actor: Actor,
    request_id: string,
    lease_seconds: number | undefined,
    held?: string,
  ): Promise<HeldLease | undefined> {
    try {
      const { reply } = await this.#handoffService.submit({
        type: held ? 'handoff.heartbeat' : 'handoff.claim',
        actor,
        request_id,
        body: held ? { lease: held, lease_seconds } : { lease_seconds },
      });
      return [request_id, reply.lease as string];
    } catch (error) {
      if (error instanceof PassdownError && error.status === 409) return undefined;
      throw error;
    } finally {
      this.#taking.delete(request_id);
    }
  }
}
