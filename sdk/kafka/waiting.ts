// Keeps a gateway told of a worker's free places, so that requests are granted to it with no offer and no claim.
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { LRUCache } from 'lru-cache';
import { PassdownError } from '../../schemas/errors.ts';
import type { Grant } from '../../schemas/handoff.ts';
import { MAX_PLACES } from '../../schemas/limits.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import type { WaitingOnKafka } from '../../schemas/workers.ts';
import { retrying } from '../retry.ts';

const SPEAK_EVERY_MS = 1000;
/** An idle worker writes nothing. Its next handoff comes as an offer. */
const IDLE_AFTER_MS = 30_000;
/** Before version 2 of the rules a gateway refuses, and each refusal is a dead letter. */
const ASK_AGAIN_MS = 600_000;
const LEAVE_WITHIN_MS = 2000;
const REMEMBERED_LEASES = 10 * MAX_PLACES;

export interface WaitingLine {
  /** Writes a `worker.wait`. With a command id, it resolves once a gateway has accepted it. */
  say(waiting: WaitingOnKafka, reply?: { commandId: string; signal?: AbortSignal }): Promise<unknown>;
  /** Resolves with the function that stops listening. */
  listen(id: string, listener: (record: AgentRecord) => void): Promise<() => void>;
}

export interface WaitingOptions {
  lease_seconds: number | undefined;
  places(): number;
  onGrant(grant: Grant): void;
}

export class WaitingWorker {
  readonly #id = randomBytes(16).toString('hex');
  readonly #line: WaitingLine;
  readonly #options: WaitingOptions;
  /** A record may be delivered twice. */
  readonly #seen = new LRUCache<string, true>({ maxSize: REMEMBERED_LEASES, sizeCalculation: () => 1 });
  readonly #closing = new AbortController();
  #received = 0;
  #accepted = false;
  #askAt = 0;
  #workedAt = 0;
  #said = { at: 0, limit: 0 };
  #timer: NodeJS.Timeout | undefined;
  #stopListening = (): void => {};

  constructor(line: WaitingLine, options: WaitingOptions) {
    this.#line = line;
    this.#options = options;
  }

  /** What the worker's next record says of its places. Undefined until a gateway has shown that it understands. */
  statement(): WaitingOnKafka | undefined {
    if (!this.#accepted) return undefined;
    const waiting = this.#waiting(Math.min(this.#options.places(), MAX_PLACES));
    this.#workedAt = performance.now();
    this.#said = { at: this.#workedAt, limit: waiting.places + waiting.received };
    return waiting;
  }

  /** Call it when an offer comes. The first time, it asks a gateway whether workers may wait. */
  begin(): void {
    if (this.#accepted || performance.now() < this.#askAt) return;
    this.#askAt = Infinity;
    this.#ask().catch((error: unknown) => {
      this.#askAt = performance.now() + (error instanceof PassdownError && error.retryable ? 0 : ASK_AGAIN_MS);
    });
  }

  /** Writes a record of its own, if the worker has places that no other record has stated. */
  readonly speakIfChanged = (): void => {
    if (Math.min(this.#options.places(), MAX_PLACES) + this.#received > this.#said.limit) this.#speak();
  };

  /** Resolves once no grant is on its way, or after a moment. */
  async close(): Promise<void> {
    this.#closing.abort();
    clearInterval(this.#timer);
    const signal = AbortSignal.timeout(LEAVE_WITHIN_MS);
    const leave = (): Promise<unknown> => this.#line.say(this.#waiting(0), { commandId: randomUUID(), signal });
    if (this.#accepted && performance.now() - this.#said.at < IDLE_AFTER_MS)
      await Promise.race([retrying(Infinity, signal, leave), once(signal, 'abort')]).catch(() => {});
    this.#stopListening();
  }

  async #ask(): Promise<void> {
    const { signal } = this.#closing;
    // It states no place yet, so nothing is granted unless this worker knows that it was heard.
    await this.#line.say(this.#waiting(0), { commandId: randomUUID(), signal });
    this.#stopListening = await this.#line.listen(this.#id, (record) => this.#receive(record));
    if (signal.aborted) return this.#stopListening();
    [this.#accepted, this.#workedAt] = [true, performance.now()];
    this.#timer = setInterval(() => {
      const now = performance.now();
      if (now - this.#workedAt < IDLE_AFTER_MS && now - this.#said.at >= SPEAK_EVERY_MS / 2) this.#speak();
    }, SPEAK_EVERY_MS);
    this.#speak();
  }

  #speak(): void {
    const workedAt = this.#workedAt;
    const waiting = this.#closing.signal.aborted ? undefined : this.statement();
    this.#workedAt = workedAt;
    // If it is lost, the next one says the same.
    if (waiting) this.#line.say(waiting).catch(() => {});
  }

  #receive({ type, lease, lease_expires_at, handoff }: AgentRecord): void {
    if (type !== 'handoff.granted' || !lease || !lease_expires_at || !handoff || this.#seen.has(lease)) return;
    this.#seen.set(lease, true);
    this.#received++;
    this.#options.onGrant({ lease, lease_expires_at, handoff });
  }

  #waiting(places: number): WaitingOnKafka {
    return { id: this.#id, places, received: this.#received, lease_seconds: this.#options.lease_seconds };
  }
}
