// Reads one record of a requests topic.
import { unframe } from '../../../bus/log/framing.ts';
import type { LogRecord } from '../../../bus/ports.ts';
import { refusal, validate } from '../../../core/intake/faults.ts';
import { parseStrictJson, tooLarge } from '../../../core/intake/strict-json.ts';
import { PassdownError } from '../../../schemas/errors.ts';
import type { Policy } from '../../../schemas/policy.ts';
import type { Actor } from '../../../schemas/primitives.ts';
import { AgentEnvelope, type AgentRecordType } from '../../../schemas/topics.ts';
import type { WaitingOnKafka } from '../../../schemas/workers.ts';

export interface AgentCommand {
  type: AgentRecordType;
  actor: Actor;
  command_id?: string;
  request_id?: string;
  traceparent?: string;
  waiting?: WaitingOnKafka;
  body: object;
}

export function parseAgentRecord({ value, unreadable }: LogRecord, limit: number): unknown {
  const { json } = unframe(value);
  if (unreadable === 'too_large' || json.length > limit) throw tooLarge(limit);
  if (unreadable) throw new PassdownError('invalid_json', 'The record’s batch could not be decompressed');
  return parseStrictJson(json);
}

/** `topicAgent` is the agent whose own topic the record is on, where an ACL vouches for the name. */
export function readAgentCommand(parsed: unknown, topicAgent: string | undefined, policy: Policy): AgentCommand {
  const { type, source_agent, command_id, request_id, traceparent, waiting, ...body } = validate(AgentEnvelope, parsed);
  if (topicAgent === undefined && !policy.shared_requests_topic) {
    throw new PassdownError('forbidden', 'The policy has turned the shared topic off; write to requests.<agent>');
  }
  const id = topicAgent ?? source_agent;
  if (id === undefined) throw refusal({ path: ['source_agent'], message: 'is required' });
  if (id !== (source_agent ?? id))
    throw refusal({ path: ['source_agent'], message: 'is not the agent of this topic' }, 'forbidden');
  const actor: Actor = {
    kind: 'agent',
    id,
    authenticated_by: topicAgent === undefined ? 'self_declared' : 'kafka_acl',
  };
  return { type, actor, command_id, request_id, traceparent, waiting, body };
}

/** A string field of a refused record, to address the refusal with. A record that did not parse is searched as text. */
export function memberOf(
  { value }: LogRecord,
  parsed: unknown,
  name: 'source_agent' | 'command_id' | 'request_id',
): string | undefined {
  if (parsed !== undefined) {
    const member = (parsed as Record<string, unknown> | null)?.[name];
    return typeof member === 'string' && /^\P{Cc}{1,256}$/u.test(member) ? member : undefined;
  }
  const at = value.indexOf(`"${name}"`);
  if (at < 0) return undefined;
  const start = at + name.length + 2;
  return /^\s*:\s*"([^"\\\p{Cc}]{1,256})"/u.exec(value.toString('utf8', start, start + 1100))?.[1];
}
