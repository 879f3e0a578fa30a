import { z } from 'zod';
import { Limits, OwnLimits } from './agent-limits.ts';
import { Calibration, DEFAULT_WEIGHTS, Weights } from './calibration.ts';
import { DURATION_PATTERN, durationMs } from './duration.ts';
import { Channel, HandoffReason, Key, Name, Share, TransferMode } from './primitives.ts';

const DURATION_HINT = 'must be a duration from 1ms to 366d, such as 500ms, 30s, 5m, 2h or 3d';
export const Duration = z
  .string(DURATION_HINT)
  .regex(DURATION_PATTERN, { error: DURATION_HINT, abort: true })
  .refine((text) => durationMs(text) > 0, DURATION_HINT);

/** People write `reason: cost_spike` as often as `reason: [cost_spike]`. */
function list<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(item));
}

/** In YAML, a name with nothing after its colon is null. */
function entry<T extends z.ZodType>(shape: T): z.ZodType<z.output<T>> {
  return z.preprocess((value) => value ?? {}, shape);
}

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}

export const Step = z.strictObject({
  agent: Name.optional(),
  role: Name.optional(),
  human: Name.optional(),
  mode: TransferMode.optional(),
  within: Duration.optional(),
  via: list(Channel).optional(),
  approvals: z.int().min(1).max(10).optional(),
  preapproved: z.boolean().optional(),
});
export type Step = z.infer<typeof Step>;

export const Route = z.strictObject({
  name: Key,
  when: z
    .strictObject({
      reason: list(HandoffReason).optional(),
      capability: list(Key).optional(),
      category: list(Key).optional(),
      source: list(Key).optional(),
    })
    .optional(),
  steps: z.array(Step).min(1).max(20),
});
export type Route = z.infer<typeof Route>;

const Agent = z.strictObject({
  capabilities: list(Key).optional(),
  confidence_floor: Share.optional(),
  encoding: z.enum(['registry', 'json']).optional(),
  limits: OwnLimits.optional(),
});

const Human = z.strictObject({
  roles: list(Name).optional(),
  timezone: z.string().refine(isTimeZone, 'must be a time zone such as Europe/Paris').optional(),
  quiet_hours: z
    .string()
    .regex(/^([01]\d|2[0-3]):[0-5]\d-([01]\d|2[0-3]):[0-5]\d$/, 'must be like "21:00-08:00"')
    .optional(),
  max_calls_per_day: z.int().min(0).optional(),
  min_call_gap: Duration.optional(),
});

const rules = {
  version: z.literal(1).default(1),
  confidence: z
    .strictObject({
      floor: Share.default(0.85),
      weights: Weights.default(DEFAULT_WEIGHTS),
      calibration: Calibration.optional(),
    })
    .prefault({}),
  cost_spike: z.strictObject({ multiplier: z.number().min(1).default(3) }).prefault({}),
  max_hops: z.int().min(1).max(100).default(6),
  pii: z.enum(['reject', 'pointers_only', 'allow']).default('reject'),
  pii_allow_paths: list(Key).default([]),
  actions: z.strictObject({ reversible: list(Key).default([]), irreversible: list(Key).default([]) }).prefault({}),
  lease: Duration.default('60s'),
  approval_lifetime: Duration.default('1h'),
  limits: Limits.prefault({}),
  shared_requests_topic: z.boolean().default(true),
  agents: z.record(Name, entry(Agent)),
  routes: z.array(Route).default([]),
  fallback: Step.optional(),
};

/** `passdown.yaml` as people write it, addresses included. */
export const PolicyFile = z.strictObject({
  ...rules,
  humans: z.record(Name, entry(Human.extend({ contacts: z.partialRecord(Channel, Key).optional() }))).default({}),
});
export type PolicyFile = z.infer<typeof PolicyFile>;

export const MaskedContact = z.strictObject({ label: z.string(), digest: z.string() });
export type MaskedContact = z.infer<typeof MaskedContact>;

/** A policy as it is logged: defaults filled in, and each address replaced by a masked label and a keyed digest. */
export const Policy = z.strictObject({
  ...rules,
  humans: z.record(Name, Human.extend({ contacts: z.partialRecord(Channel, MaskedContact).optional() })),
});
export type Policy = z.infer<typeof Policy>;
