// `POST /v1/batch`: many of an agent's calls in one HTTP request. Both directions are lines of JSON.
import { z } from 'zod';
import { CheckResult } from './checks.ts';
import { COMMANDS } from './commands.ts';
import { typesWith } from './declaration.ts';
import { Handoff } from './handoff.ts';
import { MAX_WAIT_SECONDS } from './limits.ts';
import { Count, ErrorBody, Key, Time } from './primitives.ts';

const TYPES = [...typesWith(COMMANDS, 'batch'), 'handoff.get' as const, 'worker.wait' as const];

/** The first of a call's two lines. The second is the body that its own route would take, or `{}`. */
export const BatchCall = z.strictObject({
  type: z.enum(TYPES),
  request_id: z.string().optional(),
  command_id: Key.optional().describe('As the header Idempotency-Key'),
  traceparent: z.string().optional(),
  wait: z.number().min(0).max(MAX_WAIT_SECONDS).optional().describe('Seconds to wait for the handoff to end'),
  messages_seen: Count.optional().describe('With wait: also answer as soon as it has more messages than this'),
  quiet: z.boolean().optional().describe('Leave the handoff out of the answer'),
});
export type BatchCall = z.infer<typeof BatchCall>;

/** A line of the response. Each call gets one, as soon as its answer is ready. */
export const BatchAnswer = z.strictObject({
  index: Count.describe('Which call, counted from 0'),
  handoff: Handoff.optional(),
  check: CheckResult.optional(),
  lease: z.string().optional(),
  lease_expires_at: Time.optional(),
  error: ErrorBody.optional(),
});
export type BatchAnswer = z.infer<typeof BatchAnswer>;
