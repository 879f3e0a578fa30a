// The records that agents write to and read from Kafka.
import { z } from 'zod';
import { CheckResult } from './checks.ts';
import { COMMANDS } from './commands.ts';
import { typesWith } from './declaration.ts';
import { Handoff } from './handoff.ts';
import { Message } from './messages.ts';
import { Count, ErrorBody, Key, Name, RequestId, Time, Traceparent } from './primitives.ts';
import { WaitingOnKafka } from './workers.ts';

const KAFKA_TYPES = typesWith(COMMANDS, 'kafka');
const KAFKA_BODIES = Object.fromEntries(KAFKA_TYPES.map((type) => [type, COMMANDS[type].body])) as {
  [Type in (typeof KAFKA_TYPES)[number]]: (typeof COMMANDS)[Type]['body'];
};

/** `handoff.get` and `worker.wait` are not logged: the gateway answers them. */
export const AGENT_BODIES = { ...KAFKA_BODIES, 'handoff.get': z.strictObject({}), 'worker.wait': z.strictObject({}) };
export type AgentRecordType = keyof typeof AGENT_BODIES;
export type AgentCommandType = Exclude<AgentRecordType, 'worker.wait'>;

export const AgentEnvelope = z.object({
  type: z.enum(Object.keys(AGENT_BODIES) as [AgentRecordType]),
  source_agent: Name.optional(),
  command_id: Key.optional(),
  request_id: RequestId.optional(),
  traceparent: Traceparent.optional(),
  waiting: WaitingOnKafka.optional(),
});

/** A record of `requests` or `requests.<agent>`: the envelope and an HTTP body, flat. */
export const AgentCommand = z.union(
  Object.entries(AGENT_BODIES).map(([type, body]) =>
    z.strictObject({ ...AgentEnvelope.shape, type: z.literal(type), ...body.shape }),
  ),
);

/** A record of `agent.<name>`. */
export const AgentRecord = z.strictObject({
  type: z.enum([
    'handoff.accepted',
    'handoff.offered',
    'handoff.granted',
    'handoff.revoked',
    'handoff.result',
    'handoff.message',
    'check.result',
    'outcome.recorded',
    'command.refused',
    'worker.waiting',
  ]),
  event_id: z.string().describe('The same when a record is delivered again'),
  in_reply_to: z.string().optional(),
  request_id: z.string().optional(),
  handoff: Handoff.optional(),
  message: Message.optional().describe('With handoff.message: the new one, which is the last of the handoff’s'),
  check: CheckResult.optional(),
  lease: z.string().optional(),
  lease_expires_at: Time.optional(),
  error: ErrorBody.optional(),
});
export type AgentRecord = z.infer<typeof AgentRecord>;

/** A record of `dead-letters`: why a record was refused and where it is, never its content. */
export const DeadLetter = z.strictObject({
  v: z.literal(1),
  at: Time,
  topic: z.string(),
  partition: Count,
  offset: Count,
  agent: z.string().optional(),
  code: z.string(),
  retryable: z.boolean(),
});
export type DeadLetter = z.infer<typeof DeadLetter>;
