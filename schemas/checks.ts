// Checks before acting, and the outcomes that calibration learns from.
import { z } from 'zod';
import { Action, Context, Question, Signals } from './bodies.ts';
import type { Declarations } from './declaration.ts';
import { Confidence } from './handoff.ts';
import { HandoffReason, Key, Name, RequestId, Text } from './primitives.ts';
import { ToolVerdict } from './tools.ts';
import { Subjects } from './vault.ts';

export const CheckId = z.string().regex(/^chk_[0-9a-f]{40}$/, 'must be chk_ and 40 hex digits');

const Amount = z.number().min(0);

/** Totals for the task so far. */
export const Usage = z.strictObject({
  tokens: Amount.optional(),
  expected_tokens: Amount.optional(),
  calls: Amount.optional(),
  expected_calls: Amount.optional(),
});
export type Usage = z.infer<typeof Usage>;

export const Used = Usage.pick({ tokens: true, calls: true });
export type Used = z.infer<typeof Used>;

export const Instruction = z.strictObject({
  source: Key.describe('Who gave it, such as system_prompt or customer'),
  text: Text.max(10_000),
  subject: Key.describe('What it is about, such as refund'),
  stance: Key.describe('What it says to do about the subject, such as allow or forbid'),
});
export type Instruction = z.infer<typeof Instruction>;

export const CheckRequest = z.strictObject({
  task_id: Key,
  signals: Signals.optional(),
  action: Action.optional(),
  usage: Usage.optional(),
  instructions: z.array(Instruction).max(200).optional(),
  context: Context.partial().optional().describe('What a person needs to judge it by, if it is drawn as a spot check'),
  on_behalf_of: Name.optional().describe('The person for whom the agent works'),
  subjects: Subjects.optional(),
});
export type CheckRequest = z.infer<typeof CheckRequest>;

export const CheckReason = z.strictObject({
  handoff_reason: HandoffReason,
  detail: z.string(),
  question: Question.optional().describe('Ready to be sent in the handoff'),
  subject: z.string().optional().describe('What the conflicting instructions are about'),
});
export type CheckReason = z.infer<typeof CheckReason>;

export const CheckResult = z.strictObject({
  check_id: CheckId,
  proceed: z.boolean(),
  reasons: z.array(CheckReason),
  confidence: Confidence.nullable(),
  tool: ToolVerdict.optional().describe('Set where the policy has tools and the check has an action'),
  accepts_personal_data: z
    .boolean()
    .optional()
    .describe('True where a context goes to the vault, so that only its secrets need masking'),
});
export type CheckResult = z.infer<typeof CheckResult>;

export const OutcomeReport = z.strictObject({
  check_id: CheckId.optional(),
  request_id: RequestId.optional(),
  correct: z.boolean().describe('Whether the agent’s own judgment was right, escalated or not'),
});
export type OutcomeReport = z.infer<typeof OutcomeReport>;

export const CHECK_COMMANDS = {
  'check.request': {
    body: CheckRequest,
    callers: ['agent'],
    about: 'check',
    route: {
      id: 'check',
      path: '/v1/checks',
      summary: 'Ask whether to go on alone',
      response: CheckResult,
      answer: 'data',
    },
    batch: true,
    kafka: true,
    counted: true,
  },
  'outcome.report': {
    body: OutcomeReport,
    callers: ['agent', 'human'],
    about: 'check',
    route: {
      id: 'reportOutcome',
      path: '/v1/outcomes',
      summary: 'Say whether a judgment was right, for calibration',
      response: z.strictObject({ recorded: z.boolean() }),
      answer: 'custom',
    },
    kafka: true,
    counted: true,
  },
} as const satisfies Declarations;
export type CheckCommandType = keyof typeof CHECK_COMMANDS;

export const CHECK_EVENTS = {
  'check.made': CheckResult.omit({ accepts_personal_data: true }).extend({ spike: Used.optional() }),
  'baseline.raised': z.strictObject({ agent: z.string(), check_id: CheckId, baseline: Used }),
  'outcome.recorded': z.strictObject({
    check_id: CheckId.optional(),
    correct: z.boolean(),
    agent: z.string().describe('Whose judgment it was'),
    escalated: z.boolean(),
    signals: Signals.optional(),
  }),
};
