// How much one agent may ask of an installation. docs/operations.md says how each is shared out.
import { z } from 'zod';

const Limit = z.int().min(1);

/** The policy's `limits`, which hold for each agent. */
export const Limits = z.strictObject({
  requests_per_minute: Limit.default(600_000),
  open_handoffs: Limit.default(1_000_000),
  open_for_people: Limit.default(50_000),
  contacts_per_hour: Limit.default(300),
});
export type Limits = z.infer<typeof Limits>;

/** An agent's own `limits`. What it leaves out is the policy's. */
export const OwnLimits = z.strictObject({
  requests_per_minute: Limit.optional(),
  open_handoffs: Limit.optional(),
  open_for_people: Limit.optional(),
  contacts_per_hour: Limit.optional(),
});

export const LIMIT_EVENTS = {
  /** The step began, and waits in the inbox, but nobody was contacted for it. */
  'contacts.withheld': z.strictObject({ target: z.string(), contacts_per_hour: Limit }),
};
