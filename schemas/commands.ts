// Records of the `commands` topic. Only services write them.
import { z } from 'zod';
import { ABSENCE_COMMANDS } from './absences.ts';
import { AUTONOMY_COMMANDS } from './autonomy.ts';
import { LeaseSeconds } from './bodies.ts';
import { CALLBACK_COMMANDS } from './callbacks.ts';
import { CHECK_COMMANDS } from './checks.ts';
import { CONTACT_COMMANDS } from './contacts.ts';
import { READ_COMMANDS } from './contents.ts';
import { typesWith, type CommandDeclaration, type Declarations } from './declaration.ts';
import { FieldOrder } from './forms.ts';
import { HANDOFF_COMMANDS } from './handoff-commands.ts';
import { MEMBER_COMMANDS } from './members.ts';
import { Policy } from './policy.ts';
import { Actor, Count, ErrorBody, JsonObject, Key, RequestId, Sha256, Time, Traceparent } from './primitives.ts';
import { TimeZones } from './schedules.ts';
import { SESSION_COMMANDS } from './sessions.ts';
import { SUSPENSION_COMMANDS } from './suspensions.ts';
import { TOKEN_COMMANDS } from './tokens.ts';
import { UPGRADE_COMMANDS } from './upgrades.ts';
import { Sealed, VAULT_COMMANDS } from './vault.ts';

export const Installation = z.strictObject({
  id: z.string(),
  partitions: z.int().min(1),
  rules_version: z.int().min(2).optional().describe('The version of the rules that it began on, if not 1'),
  max_record_bytes: z.int().min(1).optional().describe('The broker’s limit on a record, if under 16 MiB'),
});
export type Installation = z.infer<typeof Installation>;

export const PolicyVersion = z.strictObject({
  version: z.int().min(1),
  hash: Sha256,
  text: z.string(),
  policy: Policy,
  author: Actor,
  start_hash: Sha256.optional().describe('The policy file that a router last started with'),
  lost_roles: z
    .record(z.string(), Count)
    .optional()
    .describe(
      'By PERSON/ROLE, the version that last took the role away. PERSON/ is their place in the policy, and /ROLE/GROUP a group’s',
    ),
  time_zones: TimeZones.optional(),
});
export type PolicyVersion = z.infer<typeof PolicyVersion>;

/** Every command. Its rule is attached by name in core/, because clients load this table without the rules. */
export const COMMANDS = {
  ...HANDOFF_COMMANDS,
  ...ABSENCE_COMMANDS,
  ...CALLBACK_COMMANDS,
  ...CHECK_COMMANDS,
  ...AUTONOMY_COMMANDS,
  ...CONTACT_COMMANDS,
  ...MEMBER_COMMANDS,
  ...SESSION_COMMANDS,
  ...SUSPENSION_COMMANDS,
  ...TOKEN_COMMANDS,
  ...UPGRADE_COMMANDS,
  ...VAULT_COMMANDS,
  ...READ_COMMANDS,
  'installation.pin': { body: Installation },
  'policy.apply': {
    body: z.strictObject({ text: z.string(), policy: Policy, at_start: z.boolean(), time_zones: TimeZones.optional() }),
  },
  'policy.adopt': { body: PolicyVersion },
  'token.revoke': { body: z.strictObject({ token_id: Key }) },
  tick: { body: z.strictObject({ request_ids: z.array(RequestId) }) },
} as const satisfies Declarations;
export type CommandType = keyof typeof COMMANDS;
export type CommandBody<T extends CommandType> = z.infer<(typeof COMMANDS)[T]['body']>;

/** The commands that callers send through intake. Any other is a service's own. */
export const PUBLIC_COMMAND_TYPES = typesWith(COMMANDS, 'callers');
export type PublicCommandType = (typeof PUBLIC_COMMAND_TYPES)[number];

export function declarationOf(type: CommandType): CommandDeclaration {
  return COMMANDS[type];
}

/** A worker that was waiting when a request came in. It gets the lease at once if the first step is its agent's. */
export const NamedWorker = z.strictObject({
  actor: Actor,
  lease: z.string(),
  lease_seconds: LeaseSeconds.optional(),
  reply_to: z.string().optional().describe('For a worker on Kafka: the in_reply_to of its handoff.granted'),
});
export type NamedWorker = z.infer<typeof NamedWorker>;

export const Envelope = z.strictObject({
  v: z.int().min(1).describe('The oldest version of the rules that can decide it'),
  id: z.string().describe('A command with a known id gets the stored reply and has no second effect'),
  actor: Actor,
  intake_at: Time,
  not_before: Time.optional().describe('A time that the log had reached at intake, by a clock that never steps'),
  nonce: z.string().describe('The only source of chance in a decision: leases derive from it'),
  task_id: z.string().optional(),
  request_id: RequestId.optional(),
  content_hash: Sha256.optional(),
  bytes: Count.optional(),
  context: z.strictObject({ salt: z.string(), hash: Sha256 }).optional(),
  field_order: FieldOrder.optional(),
  shown_hash: Sha256.optional().describe('The hash of the view that an answering person was given'),
  sealed: Sealed.optional(),
  traceparent: Traceparent.optional(),
  reply_on_topic: z.strictObject({ command_id: z.string().optional() }).optional(),
  worker: NamedWorker.optional(),
});
export type Envelope = z.infer<typeof Envelope>;

export type Command<T extends CommandType = CommandType> = {
  [K in T]: Envelope & { type: K; body: CommandBody<K> };
}[T];

/** A command as its decision quotes it. One that had no effect may lack its body. */
export type QuotedCommand = Command | (Envelope & { type: Exclude<CommandType, 'tick'>; body?: undefined });

/** Whether `requests_per_minute` counts it. That limit holds for agents only. */
export function isCounted({ type, actor }: Pick<Command, 'type' | 'actor'>): boolean {
  return actor.kind === 'agent' && declarationOf(type).counted === true;
}

export const Reply = z.strictObject({
  error: ErrorBody.optional(),
  lease: z.string().optional(),
  lease_expires_at: Time.optional(),
  worker_lease: z.string().optional().describe('Granted to the worker that a request named. No caller is shown it'),
  data: JsonObject.optional(),
});
export type Reply = z.infer<typeof Reply>;
