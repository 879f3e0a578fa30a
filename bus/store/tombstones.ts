// A closed handoff's row is replaced by a tombstone: where in `events` its decisions are, and the few fields that
// `evolve` took from other rows. Applying those decisions' events gives the row again.
import { handoffQueues } from '../../core/contacts/queues.ts';
import { handoffAfter } from '../../core/engine/evolve.ts';
import { rowWith, type TrackedHandoff } from '../../core/engine/handoff-row.ts';
import type { HandoffState } from '../../core/engine/state.ts';
import { eventsAfterQuote } from '../../core/engine/winners.ts';
import type { Decision, Event } from '../../schemas/events.ts';
import { recordsAt } from '../log/records-at.ts';
import { TOPIC } from '../log/topics.ts';
import type { Log } from '../ports.ts';

/** A handoff keeps its row if reading it back would take more decisions than this, or pass over more context. */
const MAX_DECISIONS = 128;
const MAX_CONTEXT_BYTES = 256 * 1024;

/** Null stands for a field that the row lacks, and is left off the end. */
type Tombstone = [
  rowLength: number,
  /** The first offset, and then the distance from each to the next. */
  steps: number[],
  routed_under?: number | null,
  previous_in_task?: string | null,
  accepted_under?: number | null,
  ended_under?: number | null,
];

export const isTombstone = (text: string): boolean => text.startsWith('[');

/** About the length of the row that a tombstone stands for. */
export const rowLengthOf = (tombstone: string): number => parseInt(tombstone.slice(1));

/** The row after a decision that changed it, with that decision noted. */
export function tracked(row: TrackedHandoff, { command_offset, events }: Decision, offset: number): TrackedHandoff {
  const decisions = row.command_offset === command_offset ? [] : row.decisions;
  if (!decisions) return row;
  // An ending overwrites all that a lease changes, so claims and heartbeats need not be read back.
  const matters = ({ type, request_id }: Event): boolean =>
    request_id === row.request_id && !type.startsWith('lease.') && !type.startsWith('command.');
  if (!row.ending && !events.some(matters)) return row;
  return rowWith(row, { decisions: decisions.length < MAX_DECISIONS ? [...decisions, offset] : undefined });
}

/** About the length of a row's JSON, which a rebuild need not make. Only what callers gave is measured. */
function lengthOf({
  action,
  question,
  answer_schema,
  proposal,
  signoffs,
  messages,
  ending,
  hops,
  attempts,
}: HandoffState): number {
  const contexts = hops.map(({ context }) => context);
  const given = JSON.stringify([action, question, answer_schema, proposal, signoffs, messages, ending, contexts]);
  return given.length + 1000 * (1 + hops.length) + 250 * attempts.length;
}

/** Undefined for a row that must stay: it is open, the notifier still has work for it, or it is costly to read back. */
export function tombstoneOf(row: TrackedHandoff): string | undefined {
  const { decisions, routed_under, previous_in_task, accepted_under, ended_under } = row;
  if (!row.ending || !decisions || row.callback || handoffQueues(row).length > 0) return undefined;
  const rowLength = lengthOf(row);
  if (row.bytes - rowLength > MAX_CONTEXT_BYTES) return undefined;
  const steps = decisions.map((offset, index) => offset - (decisions[index - 1] ?? 0));
  const tombstone: Tombstone = [rowLength, steps, routed_under, previous_in_task, accepted_under, ended_under];
  while (tombstone.at(-1) === undefined) tombstone.pop();
  return JSON.stringify(tombstone);
}

function readTombstone(text: string): Partial<TrackedHandoff> & { decisions: number[] } {
  const [, steps, routed_under, previous_in_task, accepted_under, ended_under] = JSON.parse(text) as Tombstone;
  let offset = 0;
  return {
    decisions: steps.map((step) => (offset += step)),
    routed_under: routed_under ?? undefined,
    previous_in_task: previous_in_task ?? undefined,
    accepted_under: accepted_under ?? undefined,
    ended_under: ended_under ?? undefined,
  };
}

/** The rows that one partition's tombstones stand for. Both are by the handoff's id. */
export async function readBack(
  log: Log,
  partition: number,
  tombstones: ReadonlyMap<string, string>,
): Promise<Map<string, string>> {
  const handoffs = new Map(
    [...tombstones].map(([id, text]) => [id, { own: readTombstone(text), events: [] as Event[] }]),
  );
  const offsets = [...handoffs.values()].flatMap(({ own }) => own.decisions);
  for await (const { offset, value } of recordsAt(log, TOPIC.events, partition, offsets)) {
    for (const event of eventsAfterQuote(value)) {
      const handoff = handoffs.get(event.request_id ?? '');
      if (handoff?.own.decisions.includes(offset)) handoff.events.push(event);
    }
  }
  const rows = new Map<string, string>();
  for (const [id, { own, events }] of handoffs) {
    const row = handoffAfter(id, events);
    if (!row?.ending) throw new Error(`The events topic does not hold the decisions that the store names for ${id}`);
    rows.set(id, JSON.stringify(rowWith(row, own)));
  }
  return rows;
}
