// What callers read.
import { z } from 'zod';
import { Action, Context, Question, Verdict } from './bodies.ts';
import { AnswerSchema } from './forms.ts';
import { Message } from './messages.ts';
import { HandoffReason, Json, JsonObject, Party, RequestId, Sha256, Time, TransferMode } from './primitives.ts';
import { TERMINAL_STATUSES } from './statuses.ts';
import { ToolVerdict } from './tools.ts';

const Contribution = z.strictObject({ value: z.number(), weight: z.number(), contribution: z.number() });

export const Confidence = z.strictObject({
  score: z.number(),
  threshold: z.number(),
  calibrated: z.boolean(),
  breakdown: z.strictObject({
    rule_engine: Contribution,
    model_judgment: Contribution,
    data_completeness: Contribution,
  }),
});
export type Confidence = z.infer<typeof Confidence>;

export const HopContext = Context.partial().extend({ salt: z.string().optional() });
export type HopContext = z.infer<typeof HopContext>;

export const Hop = z.strictObject({
  request_id: RequestId,
  at: Time,
  source_agent: z.string(),
  handoff_reason: HandoffReason,
  target_type: z.enum(['agent', 'human']),
  target: z.string().describe('An agent, a person or a role'),
  transfer_mode: TransferMode,
  routed_by: z.string().describe('Why this target and this mode'),
  confidence: Confidence.nullable(),
  context: HopContext.optional(),
  context_hash: Sha256,
  prev_hash: Sha256.nullable(),
  hash: Sha256,
});
export type Hop = z.infer<typeof Hop>;

export const Signoff = z.strictObject({
  human: z.string(),
  choice: z.string().optional(),
  output: Json.optional(),
  action_hash: Sha256.optional(),
  at: Time,
  channel: z.string(),
  rationale: z.string().optional(),
  constraints: Verdict.shape.constraints,
  void: z.boolean().optional().describe('It counts no more: the person lost the role, left or was suspended'),
});
export type Signoff = z.infer<typeof Signoff>;

export const Proposal = Verdict.extend({ agent: z.string() });
export type Proposal = z.infer<typeof Proposal>;

export const Failure = z.strictObject({
  code: z.string(),
  message: z.string(),
  retryable: z.boolean(),
  retry_after_seconds: z.number().nullable(),
  may_have_contacted: z.boolean(),
});
export type Failure = z.infer<typeof Failure>;

/** What a terminal status adds to a handoff. */
export const Outcome = Verdict.extend({
  answered_by: Party.optional(),
  answer_confidence: Confidence.optional(),
  approved_action: Action.optional(),
  approval_expires_at: Time.optional(),
  default_choice: z.string().optional(),
  error: Failure.optional(),
});
export type Outcome = z.infer<typeof Outcome>;

export const ContactProgress = z.strictObject({
  human: z.string(),
  channel: z.string(),
  status: z.string(),
  detail: z.string().optional(),
  reminder: z.int().optional().describe('Which of its step’s reminders it is, from 1'),
});

export const Handoff = z.strictObject({
  request_id: RequestId,
  task_id: z.string(),
  source_agent: z.string(),
  idempotency_key: z.string().optional(),
  // A string, so that a new open status breaks no reader.
  status: z.string().describe(`Terminal: ${TERMINAL_STATUSES.join(', ')}. Any other is open`),
  terminal: z.boolean(),
  title: z.string(),
  question: Question.optional(),
  answer_schema: AnswerSchema.optional(),
  action: Action.optional(),
  action_hash: Sha256.optional(),
  requested_action: Action.optional().describe('What the agent asked for, where a person has since edited `action`'),
  pointers: z.array(z.string()).optional(),
  hops: z.array(Hop),
  created_at: Time,
  last_updated_at: Time,
  expires_at: Time,
  step_deadline: Time.optional(),
  held_by: z.string().optional().describe('The one person who has a role’s step'),
  poll_after_seconds: z.number().optional(),
  proposal: Proposal.optional(),
  approvals_required: z.int().optional(),
  required_roles: z
    .array(z.strictObject({ role: z.string(), signed_by: z.string().optional() }))
    .optional()
    .describe('For a step with all_of: each role, and who has signed for it'),
  on_behalf_of: z.string().optional(),
  tool: ToolVerdict.optional().describe('What the policy said about the action'),
  signoffs: z.array(Signoff).optional(),
  accepts_messages: z.boolean().optional(),
  messages: z.array(Message).optional(),
  contacts: z.array(ContactProgress).optional(),
  ...Outcome.shape,
  answer_context: HopContext.optional(),
  redeemed_at: Time.optional(),
  erased: z.boolean().optional().describe('Its words are gone: each text reads [erased]'),
  subjects: z.array(z.string()).optional().describe('Whom the request said that it is about'),
  metadata: JsonObject.optional(),
  resume_state: Json.optional(),
  traceparent: z.string().optional().describe('W3C Trace Context: the span that last added to this handoff'),
});
export type Handoff = z.infer<typeof Handoff>;

export const Grant = z.strictObject({ lease: z.string(), lease_expires_at: Time, handoff: Handoff });
export type Grant = z.infer<typeof Grant>;

/** A line of `GET /v1/changes`. */
export type Change = Handoff & { cursor: string };

export const HandoffPage = z.strictObject({ handoffs: z.array(Handoff), next: z.string().nullable() });
export type HandoffPage = z.infer<typeof HandoffPage>;
