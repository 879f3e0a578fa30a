// The one way from either door to the `commands` topic.
import type { Context, Question } from '../../schemas/bodies.ts';
import type { CheckCommandType } from '../../schemas/checks.ts';
import {
  COMMANDS,
  declarationOf,
  type PublicCommandType,
  type Command,
  type CommandBody,
  type CommandType,
  type Envelope,
} from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { MAX_HANDOFF_BYTES } from '../../schemas/limits.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { Actor } from '../../schemas/primitives.ts';
import { addressOfCheck, type Address } from '../checks/address.ts';
import { whyNotSpeakable } from '../contacts/script.ts';
import { Canonical, canonical, hashOf, sha256 } from '../engine/canonical.ts';
import { notFound } from '../engine/decision-builder.ts';
import { merged } from '../engine/merged.ts';
import { fieldOrderOf } from '../forms/order.ts';
import { isRequestId, partitionOfRequest, partitionOfTask, requestIdOf } from '../handoffs/ids.ts';
import { requireNotSuspended } from '../policy/in-force.ts';
import { agentOf } from '../policy/lookup.ts';
import { screen, settingsFor } from '../screen/screen.ts';
import { attachmentsNamedBy, requireFilesAllowed } from '../vault/attachments.ts';
import { mayBringContent, splitContents } from '../vault/fields.ts';
import type { Content as SealedContent } from '../vault/pointers.ts';
import { refusePointers, SealedValues, type Sealing } from '../vault/seal.ts';
import { refusal, validate } from './faults.ts';
import { requireSupportedForm } from './form-rules.ts';
import { checkMessage, checkRequest } from './request-rules.ts';
import { tooLarge } from './strict-json.ts';
import { cleanTraceparent } from './traceparent.ts';
import { versionNeededBy, type Content } from './version.ts';

export interface Submission extends Pick<Envelope, 'actor' | 'request_id' | 'shown_hash' | 'reply_on_topic'> {
  type: PublicCommandType;
  body: unknown;
  /** The same key with the same content is the same command. Without one, each submission is new. */
  repeatKey?: string;
  /** As it arrived. It is no part of the content, so a repeat from another trace is still a repeat. */
  traceparent?: unknown;
}

/** Time and chance, which intake is given because it is pure. */
export interface Stamp {
  at: string;
  not_before?: string;
  /** 64 random hex digits. */
  random: string;
}

export interface PreparedCommand {
  command: Command;
  /** The command's canonical JSON. */
  text: string;
  partition: number;
  /** What the command's pointers stand for. It must be durable in the vault before the command is logged. */
  contents?: ReadonlyMap<string, SealedContent>;
}

function members(value: object, textOf = canonical): Record<string, Canonical> {
  const present = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(present.map(([key, member]) => [key, new Canonical(textOf(member))]));
}

export function unknownAgent(): PassdownError {
  return new PassdownError('unknown_agent', 'This agent is not listed under "agents" in the policy');
}

function isLongQuestion({ question }: object & { question?: Question }): boolean {
  return whyNotSpeakable({ title: '', question, supervised: false }) === 'too_long';
}

function addressOfHandoff(submission: Submission, policy: Policy, partitions: number): Address {
  const { type, actor, body } = submission;
  let { request_id } = submission;
  if (type === 'handoff.message') checkMessage(actor, (body as CommandBody<typeof type>).text);
  if (type === 'handoff.request') {
    const request = body as CommandBody<typeof type>;
    checkRequest(policy, request);
    const derived = requestIdOf(actor.id, request.task_id, request.idempotency_key);
    if (request_id !== undefined && request_id !== derived) {
      throw refusal({
        path: ['request_id'],
        message: 'does not derive from source_agent, task_id and idempotency_key',
      });
    }
    request_id = derived;
  }
  if (request_id === undefined) throw refusal({ path: ['request_id'], message: 'is required' });
  if (!isRequestId(request_id)) throw new PassdownError('not_found', 'There is no such handoff');
  return { request_id, partition: partitionOfRequest(request_id, partitions) };
}

function addressOf(submission: Submission, body: object, policy: Policy, partitions: number): Address {
  const { type, request_id } = submission;
  const { about } = declarationOf(type);
  if (about === 'installation') return { partition: 0 };
  if (about === 'check') return addressOfCheck(type as CheckCommandType, body, request_id, partitions);
  return addressOfHandoff(submission, policy, partitions);
}

/** With a vault, personal data is accepted where it is sealed. Secrets never are, and `pointers_only` still holds. */
function screenBody(policy: Policy, actor: Actor, body: object, kept: object | undefined): void {
  const settings = settingsFor(policy, actor, body);
  if (!kept || settings.pii !== 'reject') return screen(settings, body);
  screen({ ...settings, pii: 'allow' }, body);
  // A refusal of an answer names the form's fields.
  screen(settings, merged(kept, { answer_schema: fieldOrderOf(body) }));
}

/**
 * Validates and screens a submission, stamps who is speaking and picks the partition. Throws the refusal otherwise.
 * Under a policy with `vault`, a command that can bring free content needs `sealing`.
 */
export function intake(
  submission: Submission,
  policy: Policy,
  partitions: number,
  stamp: Stamp,
  sealing?: Sealing,
): PreparedCommand {
  const { type, actor, repeatKey, shown_hash, reply_on_topic } = submission;
  const { callers = [] } = declarationOf(type);
  if (!callers.includes(actor.kind)) {
    throw new PassdownError('forbidden', `${type} is for ${callers.join(' or ')} callers only`);
  }
  if (actor.kind === 'agent' && !agentOf(policy, actor.id)) throw unknownAgent();
  requireNotSuspended(policy, actor);
  if (type === 'handoff.request') requireSupportedForm(submission.body);
  const body: { context?: Partial<Context>; task_id?: string; on_behalf_of?: string } & object = validate(
    COMMANDS[type].body,
    submission.body,
  );
  if (attachmentsNamedBy(body).length > 0) requireFilesAllowed(policy, 'context.attachments');
  const { on_behalf_of: bound } = actor;
  if (bound !== undefined && (body.on_behalf_of ?? bound) !== bound) {
    throw refusal({ path: ['on_behalf_of'], message: `must be ${bound}, to whom this token is bound` }, 'forbidden');
  }

  const split = policy.vault && mayBringContent(type) ? splitContents(type, body) : undefined;
  screenBody(policy, actor, body, split?.kept);
  // The Kafka door logs the sender's id with the command, to address the reply.
  if (reply_on_topic) screen(policy, reply_on_topic);
  const { request_id, partition } = addressOf(submission, body, policy, partitions);

  // A command that passes validation names its task or its handoff, so only an unknown handoff has no scope.
  if (split && !sealing) throw notFound();
  const values = split && sealing && new SealedValues(sealing, body);
  const { logged = body, salt: sealedSalt } = (split && values?.sealBody(split, actor)) ?? {};

  // Each part is made canonical once, and then serves the salted hash, the content hash and the record.
  const parts = body.context && members(body.context, values?.textOf);
  const bodyText = canonical(values || !parts ? logged : { ...body, context: parts });
  if (!values) refusePointers(bodyText, body);
  const bytes = Buffer.byteLength(bodyText) + Math.max(0, values?.extraBytes ?? 0);
  if (bytes > MAX_HANDOFF_BYTES) throw tooLarge();
  const [nonce, salt] = [stamp.random.slice(0, 32), sealedSalt?.text ?? stamp.random.slice(32)];
  const content_hash = sha256(bodyText);
  // A check's id shows its command's id to the agent, which could work out from the nonce whether it was sampled.
  const fresh = (): string => (type === 'check.request' ? sha256(nonce).slice(0, 32) : nonce);
  // A guess could be checked against a hash of what was shown, or against a context's hash with its salt.
  const context = parts && { salt: sealedSalt?.pointer ?? salt, hash: hashOf({ salt, ...parts }) };
  const shown = shown_hash && (values?.seal(shown_hash) ?? shown_hash);
  const contents = values?.contents.size ? values.contents : undefined;
  const sealed = contents && sealing && { scope: sealing.scope, long_question: isLongQuestion(body) || undefined };
  const unique =
    repeatKey === undefined
      ? fresh()
      : hashOf([actor.kind, actor.id, type, request_id ?? null, repeatKey, content_hash]).slice(0, 32);
  const command = {
    v: versionNeededBy({ type, actor, body, sealed } as Content),
    // The store keeps replies in the order of their ids, so those of one task are written to one page.
    id: (request_id?.slice(4, 12) ?? '') + unique,
    type,
    actor,
    intake_at: stamp.at,
    not_before: stamp.not_before,
    nonce,
    task_id: body.task_id,
    request_id,
    content_hash,
    bytes,
    context,
    field_order: fieldOrderOf(logged),
    shown_hash: shown,
    sealed,
    traceparent: cleanTraceparent(submission.traceparent),
    reply_on_topic,
    // `withWorker` may fill it in.
    worker: undefined,
    body: logged,
  } as Command;
  const text = canonical({ ...command, body: new Canonical(bodyText) });
  return { command, text, partition, contents };
}

export interface ServiceCommand<T extends CommandType> extends Pick<Envelope, 'actor' | 'request_id' | 'task_id'> {
  type: T;
  body: CommandBody<T>;
  /** By default the partition of the request or the task, else partition 0. */
  partition?: number;
}

/** Stamps a command that a service makes itself, and picks its partition. */
export function prepare<T extends CommandType>(
  draft: ServiceCommand<T>,
  partitions: number,
  stamp: Stamp,
): PreparedCommand {
  const { type, actor, task_id, request_id, body, partition } = draft;
  const nonce = stamp.random.slice(0, 32);
  const command = {
    v: versionNeededBy(draft as Content),
    id: nonce,
    nonce,
    intake_at: stamp.at,
    not_before: stamp.not_before,
    type,
    actor,
    task_id,
    request_id,
    body,
  } as Command;
  const own =
    draft.request_id === undefined
      ? draft.task_id === undefined
        ? 0
        : partitionOfTask(draft.task_id, partitions)
      : partitionOfRequest(draft.request_id, partitions);
  return { command, text: canonical(command), partition: partition ?? own };
}

export function serviceActor(id: 'router' | 'gateway' | 'ledger' | 'notifier'): Actor {
  return { kind: 'system', id, authenticated_by: 'service' };
}
