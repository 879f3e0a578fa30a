// How a worker says that it waits, so that a request can be granted to it at once.
import { z } from 'zod';
import { LeaseSeconds } from './bodies.ts';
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
