// What every route of the gateway shares.
import type { FastifyReply, FastifyRequest } from 'fastify';
import { PassdownError } from '../../../schemas/errors.ts';
import type { Actor } from '../../../schemas/primitives.ts';
import type { HandoffService, OnGone } from '../handoff-service.ts';

export { jsonBody, takeBody } from '../../http/body.ts';

/** Authenticates a request again, for as long as it is open. */
export function identifier(
  { authenticator }: HandoffService,
  { headers, actor }: FastifyRequest,
): () => Promise<Actor> {
  return () => authenticator.authenticate(headers.authorization, [actor.kind]);
}

/** `Prefer: return=minimal` (RFC 7240): the caller wants a handoff's content only once it has ended. */
export function prefersMinimal({ headers }: FastifyRequest): boolean {
  return /(^|,)\s*return=minimal\s*(,|;|$)/i.test(String(headers.prefer));
}

const MAX_WAITS = 40_000;
const MAX_WAITS_PER_CALLER = 20_000;

/** The long polls and streams that are open, so that a shutdown can end them with an answer. */
export class Waits {
  readonly #listeners = new Set<(closing?: true) => void>();
  readonly #byCaller = new Map<string, number>();
  readonly #most: { all: number; each: number };
  #closing = false;

  constructor(most = { all: MAX_WAITS, each: MAX_WAITS_PER_CALLER }) {
    this.#most = most;
  }

  /** Throws `rate_limited` when the caller, or everybody together, has too many open. */
  of({ raw, request }: FastifyReply): OnGone {
    const caller = `${request.actor?.kind}:${request.actor?.id}`;
    if (this.#listeners.size >= this.#most.all || (this.#byCaller.get(caller) ?? 0) >= this.#most.each) {
      const message = 'Too many calls are waiting at this gateway; poll without "wait", or follow /v1/changes';
      throw new PassdownError('rate_limited', message, { retry_after_seconds: 5 });
    }
    return (listener) => {
      if (this.#closing || raw.destroyed) listener();
      this.#listeners.add(listener);
      this.#count(caller, 1);
      raw.once('close', listener);
      return () => {
        if (this.#listeners.delete(listener)) this.#count(caller, -1);
        raw.off('close', listener);
      };
    };
  }

  endAll(): void {
    this.#closing = true;
    this.#listeners.forEach((listener) => listener(true));
  }

  #count(caller: string, change: number): void {
    const open = (this.#byCaller.get(caller) ?? 0) + change;
    if (open > 0) this.#byCaller.set(caller, open);
    else this.#byCaller.delete(caller);
  }
}
