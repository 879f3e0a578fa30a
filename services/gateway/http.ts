// What every route of the gateway shares.
import type { FastifyReply, FastifyRequest } from 'fastify';
import { parseStrictJson } from '../../core/intake/strict-json.ts';
import type { OnGone } from './desk.ts';

/** The body as strict JSON. An empty one counts as `{}`. */
export function jsonBody({ body }: FastifyRequest): unknown {
  return Buffer.isBuffer(body) && body.length > 0 ? parseStrictJson(body) : {};
}

/** The long polls and streams that are open, so that a shutdown can end them with an answer. */
export class Waits {
  readonly #listeners = new Set<() => void>();
  #closing = false;

  of({ raw }: FastifyReply): OnGone {
    return (listener) => {
      if (this.#closing || raw.destroyed) listener();
      this.#listeners.add(listener);
      raw.once('close', listener);
      return () => {
        this.#listeners.delete(listener);
        raw.off('close', listener);
      };
    };
  }

  endAll(): void {
    this.#closing = true;
    this.#listeners.forEach((listener) => listener());
  }
}
