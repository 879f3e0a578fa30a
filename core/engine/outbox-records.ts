// The outbox: the records that each decision sends to agents' topics.
import type { CheckResult } from '../../schemas/checks.ts';
import type { Decision } from '../../schemas/events.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import { commandOf } from './decisions.ts';
import type { HandoffState, State } from './state.ts';

export interface OutboxRecord {
  agent: string;
  record: Omit<AgentRecord, 'handoff'>;
  handoff?: HandoffState;
  /** Whether the view carries contexts. Acknowledgements do not. */
  full: boolean;
}

function resultRecord(handoff: HandoffState, in_reply_to?: string): OutboxRecord {
  const { request_id, source_agent } = handoff;
  const record = { type: 'handoff.result', event_id: `${request_id}.result`, request_id, in_reply_to } as const;
  return { agent: source_agent, record, handoff, full: true };
}

/** The answer to a command that came through the Kafka door. */
export function* replyRecords(
  decision: Pick<Decision, 'events' | 'reply'>,
  before: State,
  after: State,
  event_id: string,
): Generator<OutboxRecord> {
  const command = commandOf(decision);
  if (!command?.reply_on_topic) return;
  const { request_id, actor } = command;
  const { error, lease, lease_expires_at } = decision.reply;
  const common = { event_id, request_id, in_reply_to: command.reply_on_topic.command_id };
  if (error) return yield { agent: actor.id, record: { type: 'command.refused', ...common, error }, full: false };
  if (command.type === 'check.request' || command.type === 'outcome.report') {
    const check = decision.reply.data as CheckResult | undefined;
    const type = check ? 'check.result' : 'outcome.recorded';
    return yield { agent: actor.id, record: { type, ...common, check }, full: false };
  }
  if (request_id === undefined) return;
  const handoff = after.get('handoff', request_id);
  const type = lease === undefined ? 'handoff.accepted' : 'handoff.granted';
  const record = { type, ...common, lease, lease_expires_at } as const;
  // A claim that quotes an offer's lease needs no contexts: they came with the offer.
  yield { agent: actor.id, record, handoff, full: command.type === 'handoff.claim' && !command.body?.lease };
  // An agent that repeats the request of an ended handoff has probably lost the result, so it is sent again.
  if (command.type === 'handoff.request' && handoff && before.get('handoff', request_id)?.ending) {
    yield resultRecord(handoff, common.in_reply_to);
  }
}

/** Derived from the decision and the states around it, so a record that is sent again is the same record. */
export function outboxRecordsOf(decision: Decision, before: State, after: State): OutboxRecord[] {
  const eventId = (part: string | number): string => `${decision.hash.slice(0, 32)}.${part}`;
  const outboxRecords = [...replyRecords(decision, before, after, eventId('reply'))];
  const command = commandOf(decision);
  for (const request_id of new Set(decision.events.flatMap((event) => event.request_id ?? []))) {
    const [old, handoff] = [before.get('handoff', request_id), after.get('handoff', request_id)];
    if (!handoff || handoff === old) continue;
    const send = (agent: string, type: 'handoff.offered' | 'handoff.revoked', lease: string): void => {
      const record = { type, event_id: eventId(outboxRecords.length), request_id, lease };
      outboxRecords.push({ agent, record, handoff, full: type === 'handoff.offered' });
    };
    if (old?.lease?.token !== handoff.lease?.token) {
      const [holder, target] = [old?.hops.at(-1)?.step.agent, handoff.hops.at(-1)?.step.agent];
      const ownDoing = command?.actor.kind === 'agent' && command.actor.id === holder && !decision.reply.error;
      if (holder && old?.lease && !ownDoing) send(holder, 'handoff.revoked', old.lease.token);
      if (target && handoff.lease && !handoff.lease.expires_at) send(target, 'handoff.offered', handoff.lease.token);
    }
    const worker = command?.worker;
    if (worker?.reply_to !== undefined && !old && handoff.lease?.token === worker.lease) {
      const { token: lease, expires_at: lease_expires_at } = handoff.lease;
      const ids = { event_id: eventId('grant'), request_id, in_reply_to: worker.reply_to };
      const record = { type: 'handoff.granted', ...ids, lease, lease_expires_at } as const;
      outboxRecords.push({ agent: worker.actor.id, record, handoff, full: true });
    }
    const message = handoff.messages?.[old?.messages?.length ?? 0];
    // Only an agent that asked for messages gets this type of record, so a program that does not know it never sees one.
    if (message?.from_kind === 'human' && handoff.accepts_messages) {
      const record = { type: 'handoff.message', event_id: eventId('message'), request_id, message } as const;
      outboxRecords.push({ agent: handoff.source_agent, record, handoff, full: false });
    }
    if (handoff.ending && !old?.ending) outboxRecords.push(resultRecord(handoff));
  }
  return outboxRecords;
}
