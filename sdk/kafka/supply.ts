// A worker's two sources of work on Kafka, which share its places: offers, which it claims, and grants at the request.
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Assignment } from '../../bus/log/assignment.ts';
import { WakeSignal, type Runtime } from '../../bus/runtime.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Grant, Handoff } from '../../schemas/handoff.ts';
import { GIVE_BACK_SECONDS } from '../../schemas/limits.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import type { WaitingOnKafka } from '../../schemas/workers.ts';
import { retrying } from '../retry.ts';
import type { Call, Supply, SupplyTerms } from '../types.ts';
import type { Offer, OfferListener } from './offers.ts';
import { WaitingWorker, type WaitingLine } from './waiting.ts';

/** How soon an offer is tried again, after a grant that was on its way took its place. */
const CLAIM_AGAIN_MS = 50;
const GIVE_BACK_WITHIN_MS = 2000;

export interface WorkerLine extends WaitingLine {
  exchange(call: Call, waiting: WaitingOnKafka | undefined): Promise<AgentRecord>;
  followOffers(listener: OfferListener): Assignment;
}

export class KafkaSupply implements Supply {
  readonly #line: WorkerLine;
  readonly #leaseSeconds: number | undefined;
  readonly #wakeSignal: WakeSignal;
  readonly #waiting: WaitingWorker;
  readonly #shares: Assignment;
  readonly #closing = new AbortController();
  readonly #offers: Offer[] = [];
  /** Granted, and not yet taken by the worker. */
  readonly #ready: Grant[] = [];
  /** Granted while claims held every place. The gateway refuses as many of those claims. */
  readonly #surplus: Grant[] = [];
  #claiming = 0;
  readonly #pending = new Set<Promise<unknown>>();
  /** The places with no handler, no claim under way and no grant in `#ready`. */
  #free: number;
  #paused: NodeJS.Timeout | undefined;
  #due = false;
  #failure: unknown;

  constructor(line: WorkerLine, runtime: Runtime, { concurrency, leaseSeconds }: SupplyTerms) {
    setMaxListeners(0, this.#closing.signal);
    this.#line = line;
    this.#leaseSeconds = leaseSeconds;
    this.#free = concurrency;
    this.#wakeSignal = new WakeSignal(runtime);
    this.#waiting = new WaitingWorker(line, {
      lease_seconds: leaseSeconds,
      // Offers are older than any new request, so they have the first right to a place.
      places: () => (this.#closing.signal.aborted ? 0 : Math.max(0, this.#free - this.#offers.length)),
      onGrant: (grant) => this.#granted(grant),
    });
    this.#shares = line.followOffers({
      onOffers: (offers) => {
        for (const offer of offers) this.#offers.push(offer);
        this.#waiting.begin();
        this.#claimOffers();
      },
      onFatal: (error) => this.#fail(error),
    });
  }

  async take(_max: number, signal: AbortSignal): Promise<Grant[]> {
    signal.addEventListener('abort', this.#wakeSignal.wake);
    if (this.#ready.length === 0) await this.#wakeSignal.wait(60_000);
    signal.removeEventListener('abort', this.#wakeSignal.wake);
    if (this.#failure && this.#ready.length === 0) throw this.#failure;
    return this.#ready.splice(0);
  }

  freed(): void {
    const waiting = this.#surplus.shift();
    if (waiting) return this.#hand(waiting);
    this.#free++;
    if (this.#due) return;
    this.#due = true;
    // By then the handler's reaction has usually stated the place.
    setImmediate(() => ((this.#due = false), this.#claimOffers(), this.#waiting.speakIfChanged()));
  }

  send(call: Call): Promise<unknown> {
    return this.#line.exchange(call, this.#waiting.statement());
  }

  async close(): Promise<void> {
    this.#closing.abort();
    clearTimeout(this.#paused);
    for (const grant of this.#ready.splice(0)) this.#giveBack(grant);
    await this.#waiting.close();
    while (this.#pending.size > 0) await Promise.all(this.#pending);
    await this.#shares.close();
  }

  #granted(grant: Grant): void {
    if (this.#free > 0) {
      this.#free--;
      return this.#hand(grant);
    }
    this.#surplus.push(grant);
    this.#giveBackSurplus();
  }

  /** A gateway that has just taken over cannot know what its predecessor had granted, so it may grant too much. */
  #giveBackSurplus(): void {
    for (const grant of this.#surplus.splice(this.#claiming)) this.#giveBack(grant);
  }

  #hand(grant: Grant): void {
    if (this.#closing.signal.aborted) return this.#giveBack(grant);
    this.#ready.push(grant);
    this.#wakeSignal.wake();
  }

  #claimOffers(): void {
    while (this.#free > 0 && this.#offers.length > 0 && !this.#paused && !this.#closing.signal.aborted) {
      const offer = this.#offers.shift() as Offer;
      if (offer.held.aborted) continue;
      this.#free--;
      this.#claiming++;
      this.#track(
        this.#claim(offer)
          .then(
            (grant) => (grant ? this.#hand(grant) : this.freed()),
            (error: unknown) => (this.#closing.signal.aborted ? undefined : this.#fail(error)),
          )
          .then(() => (this.#claiming--, this.#giveBackSurplus())),
      );
    }
  }

  /** Resolves undefined when the offer is no longer good, or must wait for another place. */
  async #claim(offer: Offer): Promise<Grant | undefined> {
    const { request_id, lease, handoff } = offer.record;
    const body = { lease, lease_seconds: this.#leaseSeconds };
    const call: Call = { type: 'handoff.claim', request_id, body, commandId: randomUUID() };
    const attempt = (): Promise<AgentRecord | 'no place'> =>
      this.#line.exchange(call, this.#waiting.statement()).catch((error: unknown) => {
        if (error instanceof PassdownError && error.extras.path === 'waiting.places') return 'no place' as const;
        throw error;
      });
    try {
      const reply = await retrying(Infinity, this.#closing.signal, attempt);
      if (reply === 'no place') return void this.#putBack(offer);
      offer.done();
      const grant = reply as Grant;
      // The reply to a claim leaves the hops out. The offer's hops are current for as long as its lease is.
      return { ...grant, handoff: { ...handoff, ...grant.handoff, hops: (handoff as Handoff).hops } };
    } catch (error) {
      if (!(error instanceof PassdownError)) throw error;
      // The router takes its offers back from an agent that is suspended.
      if (error.status === 409 || error.status === 404 || error.code === 'suspended') return void offer.done();
      throw error;
    }
  }

  #putBack(offer: Offer): void {
    this.#offers.unshift(offer);
    this.#paused ??= setTimeout(() => ((this.#paused = undefined), this.#claimOffers()), CLAIM_AGAIN_MS);
  }

  /** If this fails too, the lease runs out. */
  #giveBack({ handoff: { request_id }, lease }: Grant): void {
    const [body, signal] = [{ lease, lease_seconds: GIVE_BACK_SECONDS }, AbortSignal.timeout(GIVE_BACK_WITHIN_MS)];
    this.#track(this.send({ type: 'handoff.heartbeat', request_id, body, commandId: randomUUID(), signal }));
  }

  #track(task: Promise<unknown>): void {
    const tracked: Promise<unknown> = task.catch(() => {}).then(() => this.#pending.delete(tracked));
    this.#pending.add(tracked);
  }

  #fail(error: unknown): void {
    this.#failure = error;
    this.#wakeSignal.wake();
  }
}
