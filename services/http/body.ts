import type { FastifyRequest } from 'fastify';
import { parseStrictJson } from '../../core/intake/strict-json.ts';

/** Removes the body from the request and returns it, so that a long poll does not keep it in memory. */
export function takeBody(request: FastifyRequest): Buffer {
  const { body } = request;
  request.body = undefined;
  return Buffer.isBuffer(body) ? body : Buffer.alloc(0);
}

/** Takes the body, as strict JSON. An empty one counts as `{}`. */
export function jsonBody(request: FastifyRequest): unknown {
  const body = takeBody(request);
  return body.length > 0 ? parseStrictJson(body) : {};
}
