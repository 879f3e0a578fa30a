// The store's indexes. An entry is `index/time/id` in one ordered set per partition. Entries are hints: the handoff's
// row decides.
import { callbackPlace } from '../callbacks/state.ts';
import { handoffQueues, personQueues } from '../contacts/queues.ts';
import { nextDeadline } from '../handoffs/deadlines.ts';
import { rolesOf } from '../policy/lookup.ts';
import type { HandoffState, Tables } from './state.ts';

export const INDEX = {
  /** Open handoffs, by their next deadline. */
  due: 'due',
  /** Stored replies, by when they may be dropped. In a packed store, an entry lists several ids. */
  forget: 'forget',
  /** Those that lapse at a command's offset, by that offset. They are few enough to stay until then. */
  lapse: 'lapse',
  /** The notifier's work, by queue. */
  notify: 'notify',
  /** Ended handoffs whose source is owed a callback, by agent and then by when it is due. */
  callback: 'callback',
  /** Tasks under a hold, by when it was placed. The id is percent-encoded. */
  held: 'held',
  /** Every handoff, by when it was made. */
  all: 'all',
  /** Open handoffs, by when they were made. */
  open: 'open',
  /** The handoffs that an agent, a person or a role has been party to, by when they were made. */
  party: (kind: 'agent' | 'human' | 'role', name: string): string => `party:${kind}:${name}`,
  /** Ended handoffs, by when they ended. */
  ended: 'ended',
  /** Those of them that a person or a role has been party to. */
  endedFor: (kind: 'human' | 'role', name: string): string => `ended:${kind}:${name}`,
  /** What waits for an agent's claim (oldest first), or for a person or a role (nearest deadline first). */
  waiting: (kind: 'agent' | 'human' | 'role', name: string): string => `waiting:${kind}:${name}`,
  /** Every sample, by the number of its last change. */
  sampled: 'sampled',
  /** An agent's unlabelled samples, by when they were drawn and the offset of their checks. */
  unlabelled: (agent: string, period: number): string => `unlabelled:${agent}:${period}`,
};

/** Whether an index lists handoffs by a time that never changes, and never loses an entry. */
export const isPermanent = (index: string): boolean => /^(all$|party:|ended$|ended:)/.test(index);

/** A whole number as text that sorts as the number does. */
export const sortable = (count: number): string => String(count).padStart(15, '0');

export interface IndexEntry {
  index: string;
  time: string;
  id: string;
}

export function readIndexEntry(indexEntry: string): IndexEntry {
  const [first, last] = [indexEntry.indexOf('/'), indexEntry.lastIndexOf('/')];
  return { index: indexEntry.slice(0, first), time: indexEntry.slice(first + 1, last), id: indexEntry.slice(last + 1) };
}

function handoffEntries(handoff: HandoffState): string[] {
  const { request_id, created_at, ended_at, hops } = handoff;
  const indexEntry = (index: string, time: string): string => `${index}/${time}/${request_id}`;
  const indexEntries = [
    indexEntry(INDEX.all, created_at),
    indexEntry(INDEX.party('agent', handoff.source_agent), created_at),
  ];
  const due = nextDeadline(handoff);
  hops.forEach(({ step, hop }, index) => {
    const kind = step.agent ? 'agent' : step.human ? 'human' : 'role';
    const names = kind === 'role' ? [...new Set(rolesOf(step))] : [hop.target];
    for (const name of names) indexEntries.push(indexEntry(INDEX.party(kind, name), created_at));
    if (ended_at && kind !== 'agent')
      for (const name of names) indexEntries.push(indexEntry(INDEX.endedFor(kind, name), ended_at));
    if (index < hops.length - 1 || due === undefined || handoff.status === 'claimed') return;
    const { step_deadline = handoff.expires_at, expires_at } = handoff;
    const deadline = step_deadline < expires_at ? step_deadline : expires_at;
    for (const name of names) indexEntries.push(indexEntry(INDEX.waiting(kind, name), step.agent ? hop.at : deadline));
  });
  if (due !== undefined) indexEntries.push(indexEntry(INDEX.due, due), indexEntry(INDEX.open, created_at));
  if (ended_at) indexEntries.push(indexEntry(INDEX.ended, ended_at));
  for (const queue of handoffQueues(handoff)) indexEntries.push(indexEntry(INDEX.notify, queue));
  if (handoff.callback)
    indexEntries.push(indexEntry(INDEX.callback, callbackPlace(handoff.source_agent, handoff.callback.due_at)));
  return indexEntries;
}

function sampleEntries(checkId: string, { agent, period, at, offset, correct, seq }: Tables['sample']): string[] {
  const changed = `${INDEX.sampled}/${sortable(seq)}/${checkId}`;
  if (correct !== undefined) return [changed];
  return [changed, `${INDEX.unlabelled(agent, period)}/${at}_${sortable(offset)}/${checkId}`];
}

/** The index entries that a row should have. The router adds and removes the difference when the row changes. */
export function indexEntriesOf(key: string, row: unknown): string[] {
  if (row === undefined) return [];
  if (key.startsWith('handoff/')) return handoffEntries(row as HandoffState);
  if (key.startsWith('sample/')) return sampleEntries(key.slice('sample/'.length), row as Tables['sample']);
  if (key.startsWith('person/'))
    return personQueues(row as Tables['person']).map(
      (queue) => `${INDEX.notify}/${queue}/${key.slice('person/'.length)}`,
    );
  if (key.startsWith('custody/')) {
    const { hold } = row as Tables['custody'];
    return hold ? [`${INDEX.held}/${hold.at}/${encodeURIComponent(key.slice('custody/'.length))}`] : [];
  }
  if (key.startsWith('reply/')) {
    const { keep_until, through } = row as Tables['reply'];
    const when = through === undefined ? `${INDEX.forget}/${keep_until}` : `${INDEX.lapse}/${sortable(through)}`;
    return [`${when}/${key.slice('reply/'.length)}`];
  }
  return [];
}
