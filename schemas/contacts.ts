// The notifier's commands and the events about reaching people.
import { z } from 'zod';
import { Channel, Count, Sha256, Time } from './primitives.ts';

export const AttemptOutcome = z.enum(['delivered', 'unanswered', 'failed', 'unusable', 'unknown']);
export type AttemptOutcome = z.infer<typeof AttemptOutcome>;

const attempt = Count.describe('Its index among the attempts of the handoff');

export const CONTACT_BODIES = {
  'attempt.request': z.strictObject({ attempt, token_hash: Sha256 }),
  'attempt.report': z.strictObject({
    attempt,
    token_hash: Sha256,
    outcome: AttemptOutcome,
    detail: z.string().optional(),
  }),
};

export const CONTACT_EVENTS = {
  'attempt.wanted': z.strictObject({ attempt, human: z.string(), channel: Channel, digest: z.string().optional() }),
  'attempt.granted': z.strictObject({ attempt, token_hash: Sha256, report_by: Time }),
  'attempt.released': z.strictObject({ attempt }),
  'attempt.ended': z.strictObject({ attempt, outcome: AttemptOutcome, detail: z.string().optional() }),
};
