import { z } from 'zod';
import { Handoff } from './handoff.ts';
import { HandoffRequest } from './bodies.ts';
import { PolicyFile } from './policy.ts';
import { AgentCommand, AgentRecord, DeadLetter } from './topics.ts';

const PUBLISHED = {
  'agent-command': AgentCommand,
  'agent-record': AgentRecord,
  'dead-letter': DeadLetter,
  'handoff-request': HandoffRequest,
  handoff: Handoff,
  policy: PolicyFile,
};
export type SchemaName = keyof typeof PUBLISHED;
export const SCHEMA_NAMES = Object.keys(PUBLISHED) as SchemaName[];

/** Draft 7, closed and free of `$ref`: the form in which registries can judge a new optional field compatible. */
export function jsonSchema(name: SchemaName): object {
  return { title: `passdown.${name}`, ...z.toJSONSchema(PUBLISHED[name], { target: 'draft-7', io: 'input' }) };
}
