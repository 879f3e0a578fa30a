// A worker's source of work over HTTP: a stream of grants, or long polls where it cannot have one.
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { PassdownError } from '../../schemas/errors.ts';
import type { Grant } from '../../schemas/handoff.ts';
import { MAX_PLACES } from '../../schemas/limits.ts';
import type { StreamLine, WaitingOnStream } from '../../schemas/workers.ts';
import { retrying } from '../retry.ts';
import type { Call, Supply, SupplyTerms } from '../types.ts';
import { WAIT_SECONDS, type HttpConnection } from './connection.ts';
import { wholeLines } from './lines.ts';

const MAX_CLAIMS = 200;
const SPEAK_EVERY_MS = 3000;
/** A gateway writes a line every 2 s. Until a dead stream is given up, it goes on writing grants to it. */
const STREAM_SILENCE_MS = 8000;
const LEAVE_WITHIN_MS = 2000;
/** What broke the stream may hold this call up too. */
const LEAVE_BROKEN_WITHIN_MS = 30_000;
/** How long it polls before it asks for a stream again. */
const POLL_FOR_MS = 60_000;

export interface WorkerCalls {
  send(call: Call): Promise<unknown>;
  /** Sends a `worker.wait`, in one batch with the calls of the same turn. */
  say(waiting: WaitingOnStream, signal?: AbortSignal): Promise<unknown>;
}

interface Stream {
  id: string;
  response: IncomingMessage;
  lines: AsyncGenerator<string>;
  received: number;
  timer: NodeJS.Timeout;
}

/** Undefined once the stream has ended or broken. */
function nextLine(lines: AsyncGenerator<string>): Promise<StreamLine | undefined> {
  return lines
    .next()
    .then(({ value, done }) => (done ? undefined : (JSON.parse(value) as StreamLine)))
    .catch(() => undefined);
}

export class HttpSupply implements Supply {
  readonly send: Supply['send'];
  readonly #http: HttpConnection;
  readonly #calls: WorkerCalls;
  readonly #leaseSeconds: number | undefined;
  #free: number;
  #stream: Stream | undefined;
  #pollUntil = 0;
  /** It stays until an answer comes, so that the repeat of a poll whose answer was lost gets the same leases. */
  #pollKey = randomUUID();
  #speaking = false;

  constructor(http: HttpConnection, calls: WorkerCalls, { concurrency, leaseSeconds }: SupplyTerms) {
    this.send = calls.send;
    this.#http = http;
    this.#calls = calls;
    this.#leaseSeconds = leaseSeconds;
    this.#free = concurrency;
  }

  async take(max: number, signal: AbortSignal): Promise<Grant[]> {
    if (!this.#stream && performance.now() >= this.#pollUntil) await this.#open(signal);
    const stream = this.#stream;
    const claims = stream ? (await nextLine(stream.lines))?.claims : await this.#poll(max, signal);
    if (!claims) {
      void this.#leave(LEAVE_BROKEN_WITHIN_MS);
      throw new PassdownError('unavailable', 'The stream of work ended');
    }
    this.#free -= claims.length;
    if (stream) stream.received += claims.length;
    // One statement cannot hold all the places of a very large worker.
    if (claims.length > 0 && this.#free + claims.length > MAX_PLACES) this.#speak();
    return claims;
  }

  freed(): void {
    this.#free++;
    this.#speak();
  }

  close(): Promise<void> {
    return this.#leave(LEAVE_WITHIN_MS);
  }

  /** The gateway gives back the leases that it wrote and this worker never took. If it never hears, they run out. */
  async #leave(withinMs: number): Promise<void> {
    const stream = this.#stream;
    if (!stream) return;
    this.#stream = undefined;
    clearInterval(stream.timer);
    stream.response.destroy();
    const { id, received } = stream;
    const signal = AbortSignal.timeout(withinMs);
    const say = (): Promise<unknown> => this.#calls.say({ id, places: 0, received, leaving: true }, signal);
    await retrying(withinMs, signal, say).catch(() => {});
  }

  async #open(signal: AbortSignal): Promise<void> {
    const body = JSON.stringify({ lease_seconds: this.#leaseSeconds });
    const startedAt = performance.now();
    try {
      const response = await this.#http.open({ method: 'POST', path: '/v1/claims/stream', body, signal });
      const lines = wholeLines(response);
      const id = (await nextLine(lines))?.id;
      if (id === undefined) {
        response.destroy();
        throw new PassdownError('unavailable', 'The stream of work did not begin');
      }
      response.setTimeout(STREAM_SILENCE_MS);
      this.#stream = { id, response, lines, received: 0, timer: setInterval(this.#speak, SPEAK_EVERY_MS) };
      this.#speak();
    } catch (error) {
      // An older gateway has no stream, and a proxy that holds a response back until its end makes one useless.
      const heldBack = performance.now() - startedAt > WAIT_SECONDS * 1000;
      if (!(error instanceof PassdownError) || ((error.retryable || error.code === 'suspended') && !heldBack))
        throw error;
      this.#pollUntil = performance.now() + POLL_FOR_MS;
    }
  }

  /** If it is lost, the next one says the same. */
  readonly #speak = (): void => {
    if (!this.#stream || this.#speaking) return;
    this.#speaking = true;
    // Handlers that end together share one statement.
    process.nextTick(() => {
      this.#speaking = false;
      if (!this.#stream) return;
      const { id, received } = this.#stream;
      this.#calls.say({ id, places: Math.min(this.#free, MAX_PLACES), received }).catch(() => {});
    });
  };

  async #poll(max: number, signal: AbortSignal): Promise<Grant[]> {
    const wanted = { max: Math.min(max, MAX_CLAIMS), wait_seconds: WAIT_SECONDS, lease_seconds: this.#leaseSeconds };
    const [body, headers] = [JSON.stringify(wanted), { 'idempotency-key': this.#pollKey }];
    const { claims } = await this.#http.json<StreamLine>({ method: 'POST', path: '/v1/claims', body, headers, signal });
    this.#pollKey = randomUUID();
    return claims;
  }
}
