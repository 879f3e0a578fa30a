// What callers send. No schema here has a default or a transform: the value that was sent is the value that is hashed.
import { z } from 'zod';
import { AttachmentId } from './attachments.ts';
import { MAX_ATTACHMENTS } from './limits.ts';
import { AnswerSchema } from './forms.ts';
import { MAX_WAIT_SECONDS } from './limits.ts';
import { HandoffReason, Json, JsonObject, Key, Line, Name, Sha256, Share, Text } from './primitives.ts';

import { OPEN_STATUSES, TERMINAL_STATUSES } from './statuses.ts';
import { Subjects } from './vault.ts';

const YEAR_SECONDS = 366 * 86_400;

export const TraceStep = z.strictObject({
  kind: Key.describe('Such as tool_call, observation, thought or message'),
  name: Line.optional(),
  input: Json.optional(),
  output: Json.optional(),
  error: z.string().optional(),
  at: Key.optional(),
  duration_ms: z.number().min(0).optional(),
});
export type TraceStep = z.infer<typeof TraceStep>;

export const Context = z.strictObject({
  summary: Text,
  facts: JsonObject.optional(),
  pointers: z.array(Text).optional(),
  trace: z.array(TraceStep).optional(),
  attempts: z.array(z.strictObject({ approach: Text, outcome: Text })).optional(),
  attachments: z.array(AttachmentId).max(MAX_ATTACHMENTS).optional().describe('Files that were uploaded for this task'),
});
export type Context = z.infer<typeof Context>;

export const Signals = z.strictObject({
  rule_engine: Share.optional(),
  model_judgment: Share.optional(),
  data_completeness: Share.optional(),
});
export type Signals = z.infer<typeof Signals>;

export const Choice = z.strictObject({ id: Key, label: Line, effect: Line.optional() });

export const Question = z.strictObject({
  text: Text.max(10_000),
  choices: z
    .array(Choice)
    .min(2, 'must have two to five choices')
    .max(5, 'must have two to five choices')
    .refine((choices) => new Set(choices.map(({ id }) => id)).size === choices.length, 'must have distinct ids'),
});
export type Question = z.infer<typeof Question>;

export const Action = z.strictObject({
  name: Key,
  category: Key,
  args: JsonObject,
  editable: z.array(Key).max(100).optional(),
  undo_seconds: z.number().min(0).optional(),
});
export type Action = z.infer<typeof Action>;

export const HandoffRequest = z.strictObject({
  task_id: Key,
  idempotency_key: Key,
  handoff_reason: HandoffReason,
  title: Line,
  capability: Key.optional(),
  context: Context,
  signals: Signals.optional(),
  question: Question.optional(),
  action: Action.optional(),
  recipient: Name.optional(),
  expires_in_seconds: z.number().positive().max(YEAR_SECONDS).optional(),
  safe_default: Key.optional(),
  resume_state: Json.optional(),
  metadata: JsonObject.optional(),
  check_id: Key.optional(),
  preview_id: Key.optional(),
  on_behalf_of: Name.optional().describe('The person for whom the agent works'),
  accepts_messages: z.boolean().optional().describe('The agent will reply to people’s messages while it waits'),
  answer_schema: AnswerSchema.optional().describe('JSON Schema for a free output. The inbox draws a form'),
  subjects: Subjects.optional(),
});
export type HandoffRequest = z.infer<typeof HandoffRequest>;

const Rationale = z.string().max(10_000);
export const LeaseSeconds = z.number().positive().max(86_400);

export const Verdict = z.strictObject({
  choice: Key.optional(),
  output: Json.optional(),
  rationale: Rationale.optional(),
  constraints: z.array(Line).max(50).optional(),
});
export type Verdict = z.infer<typeof Verdict>;

export const Answer = Verdict.extend({
  lease: Key.optional(),
  context: Context.partial().optional(),
  signals: Signals.optional(),
  action_hash: Sha256.optional(),
  args: JsonObject.optional(),
});
export type Answer = z.infer<typeof Answer>;

export const Pass = z.strictObject({
  lease: Key,
  handoff_reason: HandoffReason,
  context: Context,
  capability: Key.optional(),
  signals: Signals.optional(),
  action: Action.optional(),
  proposal: Verdict.optional(),
});
export type Pass = z.infer<typeof Pass>;

export const Claims = z.strictObject({
  max: z.int().min(1).max(1000).optional(),
  wait_seconds: z.number().min(0).max(MAX_WAIT_SECONDS).optional(),
  lease_seconds: LeaseSeconds.optional(),
});
export type Claims = z.infer<typeof Claims>;

export const Claim = Claims.extend({ lease: Key.optional() });
export const Heartbeat = z.strictObject({ lease: Key, lease_seconds: LeaseSeconds.optional() });
export const Decline = z.strictObject({ lease: Key.optional(), rationale: Rationale.optional() });
export const Cancel = z.strictObject({ rationale: Rationale.optional() });
export const Reassign = z.strictObject({
  human: Name.optional(),
  role: Name.optional(),
  agent: Name.optional(),
  note: Rationale.optional(),
});
export const Redeem = z.strictObject({ action: Action, redemption_key: Key });

export const Fail = z.strictObject({
  lease: Key,
  error: z
    .strictObject({
      code: Key.optional(),
      message: Rationale.optional(),
      retryable: z.boolean().optional(),
      retry_after_seconds: z.number().min(0).optional(),
    })
    .optional(),
});
export type Fail = z.infer<typeof Fail>;

const Seconds = z.string().regex(/^\d{1,9}(\.\d+)?$/, 'must be a number of seconds');
export const WaitQuery = z.strictObject({
  wait: Seconds.optional(),
  messages_seen: z
    .string()
    .regex(/^\d{1,9}$/, 'must be a whole number')
    .optional()
    .describe('With wait: also answer as soon as the handoff has more messages than this'),
});

export const ChangesQuery = z.strictObject({
  after: z
    .string()
    .regex(/^(0|[0-9a-f]{8}(\.\d{1,15})+)$/, 'must be the "cursor" of an earlier line, or 0 for the beginning')
    .optional(),
});

const MOMENT_HINT =
  'must be a day or a time with its offset, such as 2030-01-31 or 2030-01-31T09:30:00Z; write + as %2B';
const Moment = z.union([z.iso.date(MOMENT_HINT), z.iso.datetime({ offset: true, error: MOMENT_HINT })], MOMENT_HINT);

export const ListQuery = z.strictObject({
  status: z.enum([...OPEN_STATUSES, ...TERMINAL_STATUSES, 'open']).optional(),
  task_id: Key.optional(),
  idempotency_key: Key.optional(),
  limit: z
    .string()
    .regex(/^([1-9]\d?|[1-4]\d\d|500)$/, 'must be from 1 to 500')
    .optional(),
  next: z
    .string()
    .regex(/^[\dTZ:.-]{24}_req_[0-9a-f]{40}$/, 'must be the "next" of an earlier page')
    .optional(),
  since: Moment.optional().describe('Only those made at or after this time'),
  until: Moment.optional().describe('Only those made before this time'),
  view: z.enum(['full', 'brief']).optional(),
});
export type ListQuery = z.infer<typeof ListQuery>;

export const Masking = z.strictObject({ value: Json });

export const TokenRevocation = z.strictObject({ token: z.string().max(2000).optional(), token_id: Key.optional() });
