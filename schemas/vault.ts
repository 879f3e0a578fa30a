// The vault: its key in the policy, erasure and legal holds.
import { z } from 'zod';
import type { Declarations } from './declaration.ts';
import { Count, Key, Time } from './primitives.ts';

const DAY_MS = 86_400_000;
const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS };
const RETENTION = /^([1-9]\d{0,1}) ?(y)$|^([1-9]\d{0,4}) ?([smhd])$/;

export const VaultPolicy = z.strictObject({
  retain: z
    .string()
    .regex(RETENTION, 'must be a whole number of years, days, hours, minutes or seconds, such as 5y or 90d')
    .optional()
    .describe('How long after a task’s last ending its contents are erased. Without it, they stay until erased'),
});

/** What ended before this time has been retained for long enough. Years are calendar years, so leap days count. */
export function retainedSince(retain: string, now: string): string {
  const [, years, , amount, unit] = RETENTION.exec(retain) ?? [];
  const time = new Date(now);
  if (years === undefined)
    return new Date(+time - Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS]).toISOString();
  // From 29 February, the day before is taken, which keeps a day longer and never a day less.
  if (now.slice(5, 10) === '02-29') time.setUTCDate(28);
  time.setUTCFullYear(time.getUTCFullYear() - Number(years));
  return time.toISOString();
}

export const Subjects = z.array(Key).max(100).describe('Whom it is about, such as customer://77');

/** What the envelope of a command with pointers says in place of its words. */
export const Sealed = z.strictObject({
  scope: z.string(),
  long_question: z.literal(true).optional().describe('The question is too long to be spoken in a call'),
});

export const Unread = z.strictObject({ pointer: z.string(), why: z.enum(['unreachable', 'erased', 'damaged']) });
export type Unread = z.infer<typeof Unread>;

const reason = z.string().max(10_000).optional().describe('It stays in the ledger for ever, so name no person in it');

/** The body of an erasure, a hold and a release. It names a task or a subject. */
export const CustodyRequest = z.strictObject({ task_id: Key.optional(), subject: Key.optional(), reason });
export type CustodyRequest = z.infer<typeof CustodyRequest>;

export const ErasureReceipt = z.strictObject({
  at: Time,
  reason: z.string().optional().describe('As the ledger has it'),
  erased: z.array(
    z.strictObject({
      task_id: z.string(),
      values: Count,
      attachments: Count,
      other_subjects: Count.optional().describe('Where a subject was erased: how many others this task was about'),
    }),
  ),
  remains: z.array(z.string()).describe('Where the same data may still be'),
});
export type ErasureReceipt = z.infer<typeof ErasureReceipt>;

export const HoldState = z.strictObject({
  held: z.boolean(),
  changed: z.boolean(),
  tasks: Count.optional().describe(
    'For a hold: how many tasks with contents it covers so far. Left out while the vault is away',
  ),
});
export type HoldState = z.infer<typeof HoldState>;

export const Holds = z.strictObject({
  holds: z.array(CustodyRequest.extend({ by: z.string(), at: Time })),
  more: z.boolean().describe('Only the newest 1,000 are listed'),
});
export type Holds = z.infer<typeof Holds>;

const Erase = z.strictObject({
  scope: z.string(),
  why: z.enum(['request', 'retention']),
  reason,
  subject_digest: z.string().optional().describe('Set where a subject was erased. It is keyed by the vault'),
});
const Hold = z.strictObject({ reason, subject: z.string().optional().describe('Sealed') });

export const VAULT_COMMANDS = {
  'task.erase': { body: Erase, since: 2 },
  'task.hold': { body: Hold, since: 2 },
  'task.release': { body: z.strictObject({ reason }), since: 2 },
} as const satisfies Declarations;

export const VAULT_EVENTS = {
  'task.erased': Erase.extend({ retain: z.string().optional() }),
  'task.held': Hold,
  'task.released': Hold,
};
