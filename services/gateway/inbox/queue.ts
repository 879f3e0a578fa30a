// What waits for a person, the nearest deadline first, and what has ended. One page at a time, however long it is.
import { endedBy } from '../../../audit/report/sentences.ts';
import { INDEX } from '../../../core/engine/indexes.ts';
import { currentHop, type HandoffState } from '../../../core/engine/state.ts';
import { later, timeAt } from '../../../core/engine/time.ts';
import { holderOf } from '../../../core/handoffs/holder.ts';
import { standingSignoffs } from '../../../core/handoffs/standing.ts';
import { accessOf } from '../../../core/handoffs/view.ts';
import { isIrreversible } from '../../../core/policy/irreversible.ts';
import { humanOf, stepAllows } from '../../../core/policy/lookup.ts';
import { labelOrId } from '../../../core/vault/open.ts';
import { durationMs } from '../../../schemas/duration.ts';
import type { QueuePage, QueueQuery, QueueRow } from '../../../schemas/inbox.ts';
import type { Policy } from '../../../schemas/policy.ts';
import type { Principal } from '../../../schemas/primitives.ts';
import type { HandoffService } from '../handoff-service.ts';
import { scanHandoffs } from '../listing.ts';
import { agreementOf, signersOf } from './agreement.ts';
import { scanEnded, type PartyName } from './ended.ts';

const PAGE_ROWS = 50;
/** A search stops after this many and offers to go on. Counting stops here too. */
export const MAX_SCANNED = 20_000;

function deadlineOf({ step_deadline, expires_at }: HandoffState): string {
  return step_deadline !== undefined && step_deadline < expires_at ? step_deadline : expires_at;
}

/** Where an open handoff stands in this viewer's list. */
export function positionOf(handoff: HandoffState, { kind }: Principal): string | undefined {
  if (handoff.ending) return undefined;
  return `${kind === 'human' ? deadlineOf(handoff) : handoff.created_at}/${handoff.request_id}`;
}

/** Open, although some step's `within` has run out. */
export function isOverdue({ ending, hops }: HandoffState, now: string): boolean {
  if (ending) return false;
  return hops.some(
    ({ hop, step, deadline }, index) =>
      step.within && (deadline ?? later(hop.at, durationMs(step.within))) <= (hops[index + 1]?.hop.at ?? now),
  );
}

/** A row holds nothing that the target of a cold transfer may not see. */
export function rowOf(handoff: HandoffState, who: Principal, policy: Policy, now: string): QueueRow {
  const { request_id, task_id, title, source_agent, status, handoff_reason, action, question, ending } = handoff;
  const step = handoff.hops.at(-1)?.step;
  const signers = ending ? [] : standingSignoffs(handoff, policy).map(({ human }) => human);
  const deciders = accessOf(handoff, who, policy) === 'cold' ? [] : signersOf(handoff, policy);
  const required = ending || step?.agent ? 1 : (step?.approvals ?? 1);
  const messages = handoff.messages && accessOf(handoff, who, policy) !== 'cold' ? handoff.messages : [];
  const last_from = messages.at(-1)?.from_kind;
  const chosen = action ? undefined : question?.choices.find(({ id }) => id === ending?.choice);
  return {
    request_id,
    task_id,
    title,
    source_agent,
    status,
    handoff_reason,
    target: handoff.hops.at(-1)?.hop.target,
    held_by: holderOf(handoff),
    messages: last_from && { count: messages.length, last_from },
    action: action?.name,
    irreversible: action !== undefined && isIrreversible(policy, action),
    deadline: ending ? undefined : deadlineOf(handoff),
    overdue: isOverdue(handoff, now),
    ended_at: ending && (handoff.ended_at ?? handoff.updated_at),
    approvals: required > 1 ? { ...agreementOf(handoff, policy), required, mine: signers.includes(who.id) } : undefined,
    answer: labelOrId(chosen?.label, ending?.choice),
    ended_by: deciders.length > 1 ? `by ${new Intl.ListFormat('en').format(deciders)}` : ending && endedBy(ending),
  };
}

/** The names under which a person is indexed. */
export function partiesOf(human: string, policy: Policy): PartyName[] {
  return [['human', human], ...(humanOf(policy, human)?.roles ?? []).map((role): PartyName => ['role', role])];
}

function belongs(handoff: HandoffState, who: Principal, policy: Policy, ended: boolean): boolean {
  if (ended !== (handoff.ending !== undefined) || !accessOf(handoff, who, policy)) return false;
  return ended || who.kind !== 'human' || stepAllows(policy, currentHop(handoff).step, who.id);
}

function outcomeOf({ status, action, ending }: HandoffState): string {
  if (status !== 'completed') return status;
  return !action ? 'answered' : ending?.choice === 'approve' ? 'approved' : 'rejected';
}

function tookPart({ ending, signoffs, revisions = [] }: HandoffState, { kind, id }: Principal): boolean {
  if (ending?.answered_by?.kind === kind && ending.answered_by.id === id) return true;
  return kind === 'human' && (signoffs.some(({ human }) => human === id) || revisions.some(({ by }) => by === id));
}

function fitsFilters(handoff: HandoffState, who: Principal, query: QueueQuery): boolean {
  const { reason, agent, kind, q, outcome, mine } = query;
  if ((outcome && outcome !== outcomeOf(handoff)) || (mine && !tookPart(handoff, who))) return false;
  const { handoff_reason, source_agent, action, title, task_id, request_id } = handoff;
  if ((reason && reason !== handoff_reason) || (agent && agent !== source_agent)) return false;
  if (kind && kind !== (action ? 'action' : 'question')) return false;
  const text = `${title} ${task_id} ${request_id} ${action?.name ?? ''}`.toLowerCase();
  return (q ?? '')
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

async function count({ bus }: HandoffService, indexes: string[]): Promise<QueuePage['waiting']> {
  const limit = Math.ceil(MAX_SCANNED / bus.partitions.length) * 2;
  const scans = bus.partitions.flatMap((partition) =>
    indexes.map((index) => bus.rows.indexEntries(partition, index, { limit })),
  );
  const lengths = (await Promise.all(scans)).map(({ length }) => length);
  return { count: lengths.reduce((sum, length) => sum + length, 0), more: lengths.includes(limit) };
}

/** Auditors and admins decide nothing, and get every open handoff, the oldest first. */
export async function queueOf(handoffService: HandoffService, who: Principal, query: QueueQuery): Promise<QueuePage> {
  // An empty index says nothing while the store is being rebuilt.
  await handoffService.bus.inForce.requirePolicyEverywhere(1);
  const [policy, now] = [await handoffService.policy(), timeAt(handoffService.bus.clock.now())];
  const ended = query.view === 'ended';
  const parties = who.kind === 'human' ? partiesOf(who.id, policy) : undefined;
  const indexes = parties?.map((party) => INDEX.waiting(...party)) ?? [INDEX.open];
  const page: QueuePage = {
    rows: [],
    next: null,
    waiting: ended ? undefined : await count(handoffService, indexes),
    agents: Object.keys(policy.agents).sort(),
  };
  let [scanned, own, last] = [0, 0, ''];
  const scan = ended
    ? scanEnded(handoffService, parties, query.after)
    : scanHandoffs(handoffService, indexes, { from: query.after, words: true });
  for await (const { handoff, position } of scan) {
    const listed = belongs(handoff, who, policy, ended);
    const wanted = listed && fitsFilters(handoff, who, query);
    if ((wanted && page.rows.length === PAGE_ROWS) || scanned++ === MAX_SCANNED) return { ...page, next: last };
    if (wanted) page.rows.push({ ...rowOf(handoff, who, policy, now), position });
    if (listed) own++;
    last = position;
  }
  // The indexes also count what a requester is barred from, and count once for each role. A whole scan knows better.
  return ended || query.after ? page : { ...page, waiting: { count: own, more: false } };
}
