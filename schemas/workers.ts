// How a worker says that it waits, so that a request can be granted to it at once.
import { z } from 'zod';
import { LeaseSeconds } from './bodies.ts';
import { Grant } from './handoff.ts';
import { MAX_PLACES } from './limits.ts';
import { Count } from './primitives.ts';

/** Both numbers are absolute, so one that is lost or repeated does no harm. */
export const Waiting = z.strictObject({
  id: z
    .string()
    .regex(/^[0-9a-f]{32}$/)
    .describe('Random, and the same for as long as the worker waits'),
  places: Count.max(MAX_PLACES).describe('How many more handoffs it can take'),
  received: Count.describe(
    'How many grants have reached it under this id. Any others are on their way, and fill places',
  ),
});
export type Waiting = z.infer<typeof Waiting>;

export const WaitingOnKafka = Waiting.extend({ lease_seconds: LeaseSeconds.optional() });
export type WaitingOnKafka = z.infer<typeof WaitingOnKafka>;

export const WaitingOnStream = Waiting.extend({
  leaving: z.boolean().optional().describe('Ends the stream. The grants that it has not received are offered again'),
});
export type WaitingOnStream = z.infer<typeof WaitingOnStream>;

export const StreamRequest = z.strictObject({ lease_seconds: LeaseSeconds.optional() });

/** A line of `POST /v1/claims/stream`. Only the first has the stream's `id`. */
export const StreamLine = z.strictObject({ id: Waiting.shape.id.optional(), claims: z.array(Grant) });
export type StreamLine = z.infer<typeof StreamLine>;
