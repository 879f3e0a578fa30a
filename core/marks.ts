// Indexes. A mark is `index/time/id` in one ordered set per partition. Marks are hints: the handoff's row decides.
import { handoffLanes, personLanes } from './contacts/lanes.ts';
import { nextDeadline } from './rules/deadlines.ts';
import type { HandoffState, Tables } from './state.ts';

export const INDEX = {
  /** Open handoffs, by their next deadline. */
  due: 'due',
  /** Stored replies, by when they may be dropped. */
  forget: 'forget',
  /** The notifier's work, by lane. */
  notify: 'notify',
  /** Every handoff, by when it was made. */
  all: 'all',
  /** Open handoffs, by when they were made. */
  open: 'open',
  /** The handoffs that an agent, a person or a role has been party to, by when they were made. */
  party: (kind: 'agent' | 'human' | 'role', name: string): string => `party:${kind}:${name}`,
  /** What waits for an agent's claim (oldest first), or for a person or a role (nearest deadline first). */
  waiting: (kind: 'agent' | 'human' | 'role', name: string): string => `waiting:${kind}:${name}`,
};

export interface Mark {
  index: string;
  time: string;
  id: string;
}

export function readMark(mark: string): Mark {
  const [index = '', time = '', id = ''] = mark.split('/');
  return { index, time, id };
}

function handoffMarks(handoff: HandoffState): string[] {
  const { request_id, created_at, hops } = handoff;
  const mark = (index: string, time: string): string => `${index}/${time}/${request_id}`;
  const marks = [mark(INDEX.all, created_at), mark(INDEX.party('agent', handoff.source_agent), created_at)];
  const due = nextDeadline(handoff);
  hops.forEach(({ step, hop }, index) => {
    const kind = step.agent ? 'agent' : step.human ? 'human' : 'role';
    marks.push(mark(INDEX.party(kind, hop.target), created_at));
    if (index < hops.length - 1 || due === undefined || handoff.status === 'claimed') return;
    const { step_deadline = handoff.expires_at, expires_at } = handoff;
    const deadline = step_deadline < expires_at ? step_deadline : expires_at;
    marks.push(mark(INDEX.waiting(kind, hop.target), step.agent ? hop.at : deadline));
  });
  if (due !== undefined) marks.push(mark(INDEX.due, due), mark(INDEX.open, created_at));
  for (const lane of handoffLanes(handoff)) marks.push(mark(INDEX.notify, lane));
  return marks;
}

/** The marks that a row should have. The router adds and removes the difference when the row changes. */
export function marksOf(key: string, row: unknown): string[] {
  if (row === undefined) return [];
  if (key.startsWith('handoff/')) return handoffMarks(row as HandoffState);
  if (key.startsWith('person/'))
    return personLanes(row as Tables['person']).map((lane) => `${INDEX.notify}/${lane}/${key.slice('person/'.length)}`);
  if (key.startsWith('reply/'))
    return [`${INDEX.forget}/${(row as Tables['reply']).keep_until}/${key.slice('reply/'.length)}`];
  return [];
}
