import { ensure, ENDINGS, tookEffect } from '../evidence.ts';

const NEEDS_LEASE = ['answer', 'pass', 'decline', 'fail', 'heartbeat'].map((verb) => `handoff.${verb}`);
const ANSWERS = ['handoff.answer', 'handoff.decline'];

/** Who holds a handoff, and until when, worked out from its events alone. */
export function follow(holding = {}, { type, data }) {
  if (type === 'hop.added') {
    const { step, lease, step_deadline, expires_at } = data;
    return { step, lease, step_deadline, expires_at };
  }
  if (type === 'lease.granted') return { ...holding, lease: data.lease, lease_until: data.expires_at };
  if (type === 'lease.lapsed') return { ...holding, lease: data.next_lease, lease_until: undefined };
  return ENDINGS.includes(type) ? { ended: true } : holding;
}

/** A live lease holds off the step's deadline, and nothing holds off the expiry. */
export function deadlineOf({ lease_until, step_deadline, expires_at }) {
  const own = lease_until ?? step_deadline ?? expires_at;
  return own < expires_at ? own : expires_at;
}

function judge({ command, time }, holding) {
  const { type, actor, request_id, body } = command;
  const what = `${type} by ${actor.id} on ${request_id} counted`;
  if (actor.kind === 'human' ? !ANSWERS.includes(type) : !NEEDS_LEASE.includes(type)) return;
  ensure(holding && !holding.ended, `${what} after the end`);
  ensure(time < deadlineOf(holding), `${what} after its deadline`);
  if (actor.kind === 'human') return;
  ensure(holding.step.agent === actor.id, `${what} out of turn`);
  ensure(body.lease !== undefined && body.lease === holding.lease, `${what} without the current lease`);
}

/** A request may grant only the lease that it names, to the worker that it names, on that worker's step. */
function judgeGrantAtRequest({ command: { worker, request_id }, events }) {
  const grant = events.find(({ type }) => type === 'lease.granted');
  if (!grant) return;
  const step = events.findLast(({ type }) => type === 'hop.added')?.data.step;
  const named = grant.data.lease === worker?.lease && grant.actor.id === worker.actor.id;
  ensure(named && step?.agent === worker.actor.id, `The request of ${request_id} granted a lease out of turn`);
}

export function oneAnswer({ decisions, outboxRecords, observed }) {
  const holdings = new Map();
  const replies = new Map();
  const leases = new Set();
  for (const decision of decisions) {
    const { command, reply, events } = decision;
    const take = ({ request_id, ...event }) => holdings.set(request_id, follow(holdings.get(request_id), event));
    const firstOwn = events.findIndex(({ type, actor }) => actor.kind !== 'system' && type !== 'command.received');
    const split = firstOwn < 0 ? events.length : firstOwn;
    events.slice(0, split).forEach(take);
    if (tookEffect(decision)) judge(decision, holdings.get(command.request_id));
    if (command.type === 'handoff.request') judgeGrantAtRequest(decision);
    events.slice(split).forEach(take);
    for (const { data } of events) leases.add(data.lease).add(data.next_lease);

    // A suspended caller is refused afresh each time, and the refusal does not outlast the suspension.
    if (reply.error?.code === 'suspended') continue;
    const kept = replies.get(command.id);
    const first = kept && Date.parse(decision.time) < kept.untilMs ? kept.text : undefined;
    ensure(first === undefined || decision.repeated, `${command.type} ${command.id} was decided twice`);
    ensure(first === undefined || first === JSON.stringify(reply), `The repeat of ${command.id} got another reply`);
    // A refusal that says when to try again stands only until then.
    const untilMs = Date.parse(decision.time) + 1000 * (reply.error?.retry_after_seconds ?? Infinity);
    if (first === undefined) replies.set(command.id, { text: JSON.stringify(reply), untilMs });
    if (reply.error) ensure(reply.error.code && reply.error.message, `${command.id} was refused with no reason`);
  }
  const holders = new Set();
  for (const { lease, handoff } of observed.grants) {
    ensure(leases.has(lease), `A worker was given a lease on ${handoff.request_id} that no decision granted`);
    ensure(!holders.has(lease), `Two workers were given one lease on ${handoff.request_id}`);
    holders.add(lease);
  }
  for (const { lease, request_id } of outboxRecords)
    ensure(leases.has(lease), `A lease on ${request_id} came from a loser`);
}
