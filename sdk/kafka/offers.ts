import type { Log } from '../../bus/ports.ts';
import { Position } from '../../bus/position.ts';
import { Bell, persist, type Runtime } from '../../bus/runtime.ts';
import { serveShares, type Shares } from '../../bus/shares.ts';
import type { Grant } from '../../schemas/handoff.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import type { Supply } from '../types.ts';
import { readRecord } from './mailbox.ts';

interface Offer {
  record: AgentRecord;
  held: AbortSignal;
  done(): void;
}

/** Resolves undefined when the offer is no longer good. */
type Claim = (offer: AgentRecord, signal: AbortSignal) => Promise<Grant | undefined>;

/**
 * An agent's replicas share its topic as a group. The saved position passes an offer only once its claim is decided;
 * from then on the lease brings the work back if this process dies.
 */
export class Offers implements Supply {
  readonly #queue: Offer[] = [];
  readonly #bell: Bell;
  readonly #claim: Claim;
  readonly #shares: Shares;
  #failure: unknown;

  constructor(log: Log, runtime: Runtime, topic: string, claim: Claim) {
    this.#bell = new Bell(runtime);
    this.#claim = claim;
    this.#shares = serveShares(log, runtime, {
      group: topic,
      topic,
      serve: (partition, held) => this.#serve(log, runtime, topic, partition, held),
      onFatal: (error) => ((this.#failure = error), this.#bell.ring()),
    });
  }

  async take(max: number, signal: AbortSignal): Promise<Grant[]> {
    signal.addEventListener('abort', this.#bell.ring);
    if (this.#queue.length === 0) await this.#bell.wait(60_000);
    signal.removeEventListener('abort', this.#bell.ring);
    if (this.#failure) throw this.#failure;
    const offers = signal.aborted ? [] : this.#queue.splice(0, max).filter(({ held }) => !held.aborted);
    const claims = await Promise.allSettled(
      offers.map((offer) => this.#claim(offer.record, signal).then((grant) => (offer.done(), grant))),
    );
    for (const claim of claims) if (claim.status === 'rejected' && !signal.aborted) this.#failure = claim.reason;
    return claims.flatMap((claim) => (claim.status === 'fulfilled' ? (claim.value ?? []) : []));
  }

  close(): Promise<void> {
    return this.#shares.close();
  }

  async #serve(log: Log, runtime: Runtime, topic: string, partition: number, held: AbortSignal): Promise<void> {
    const position = await persist(runtime, 'load a position', held, () =>
      Position.load(log, runtime, topic, topic, partition),
    );
    const cursor = log.follow(topic, partition, position.offset);
    const settled = new Bell(runtime);
    held.addEventListener('abort', () => (cursor.close(), settled.ring()));
    for (let batch; !held.aborted && (batch = await cursor.next()).length > 0;) {
      let open = 0;
      for (const record of batch.map((raw) => readRecord(raw, (type) => type === 'handoff.offered'))) {
        if (!record) continue;
        open++;
        this.#queue.push({ record, held, done: () => --open === 0 && settled.ring() });
      }
      if (open > 0) this.#bell.ring();
      while (open > 0 && !held.aborted) await settled.wait(60_000);
      if (open === 0) position.moveTo((batch.at(-1)?.offset as number) + 1);
    }
    cursor.close();
    await position.close();
  }
}
