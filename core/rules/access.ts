// Who may act on a handoff now. Someone who is no party to it learns nothing, not even that it exists.
import { PassdownError } from '../../schemas/errors.ts';
import { stepAllows } from '../policy/lookup.ts';
import { currentHop, type HandoffState, type Lease } from '../state.ts';
import { accessOf } from '../view.ts';
import { notFound, type Ruling } from './ruling.ts';

/** The ways of proving who one is that can settle a supervised handoff. A call, a text, a button or a link cannot. */
const SIGNED_IN = ['token', 'login_link', 'oidc'];

function asParty(r: Ruling): HandoffState {
  if (!accessOf(r.handoff, r.actor, r.policy)) throw notFound();
  return r.handoff;
}

export function requireOpen({ request_id, status, ending }: HandoffState): void {
  if (!ending) return;
  const { choice, answered_by } = ending;
  const how = `${answered_by ? ` by ${answered_by.id}` : ''}${choice === undefined ? '' : ` with "${choice}"`}`;
  throw new PassdownError('already_settled', `This handoff has already ended: ${status}${how}`, {
    request_id,
    settled: { status, choice, answered_by },
  });
}

export function asSource(r: Ruling): HandoffState {
  const handoff = asParty(r);
  if (handoff.source_agent !== r.actor.id)
    throw new PassdownError('forbidden', 'Only the agent that asked may do this');
  return handoff;
}

/** The lease of the current step, if that step is the acting agent's. */
export function asTarget(r: Ruling): Lease {
  const handoff = asParty(r);
  if (!handoff.hops.some(({ step }) => step.agent === r.actor.id)) {
    throw new PassdownError('forbidden', 'This handoff was not given to this agent');
  }
  requireOpen(handoff);
  if (currentHop(handoff).step.agent !== r.actor.id || !handoff.lease) {
    throw new PassdownError('stale_lease', 'The handoff has moved on to another target');
  }
  return handoff.lease;
}

export function asHolder(r: Ruling, token: string | undefined): Lease {
  const lease = asTarget(r);
  if (token === undefined) throw new PassdownError('stale_lease', 'lease is required from an agent', { path: 'lease' });
  if (token !== lease.token)
    throw new PassdownError('stale_lease', 'This lease has lapsed or was replaced', { path: 'lease' });
  return lease;
}

export function asPerson(r: Ruling): void {
  const handoff = asParty(r);
  requireOpen(handoff);
  const { hop, step } = currentHop(handoff);
  if (r.actor.kind !== 'human') throw new PassdownError('forbidden', 'Only a person may do this');
  if (!stepAllows(r.policy, step, r.actor.id)) {
    throw new PassdownError('stale_lease', 'The handoff has moved on to another target');
  }
  if (hop.transfer_mode === 'supervised' && !SIGNED_IN.includes(r.actor.authenticated_by)) {
    throw new PassdownError(
      'signin_required',
      'A supervised handoff can be settled only by a person who has signed in',
    );
  }
}
