// The limits that the router applies. A partition sees only its own handoffs, so it enforces an equal share of each.
import type { Limits } from '../../schemas/agent-limits.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { interruptionsId, interrupts, limitOf } from '../load.ts';
import { currentHop } from '../state.ts';
import type { Ruling } from './ruling.ts';

const RETRY_AFTER_SECONDS = 5;

function exceeds(r: Ruling, count: number, name: keyof Limits): boolean {
  const partitions = r.state.get('installation', '')?.partitions ?? 1;
  return count > Math.ceil(limitOf(r.policy, r.handoff.source_agent, name) / partitions);
}

/**
 * Refuses the handoff that has just been routed if it is one too many. Only a request is ever refused: work that was
 * accepted may always be passed on, escalated and settled.
 */
export function checkOpenLimits(r: Ruling): void {
  const { source_agent, ending, next_steps } = r.handoff;
  if (ending) return;
  const { open = 0, for_people = 0 } = r.state.get('load', source_agent) ?? {};
  const refuse = (name: keyof Limits): never => {
    const limit = limitOf(r.policy, source_agent, name);
    const message = `This agent is at its limit of ${limit} ${name}. Let some end, or raise "limits" in the policy`;
    throw new PassdownError('too_many_open', message, { retry_after_seconds: RETRY_AFTER_SECONDS });
  };
  if (exceeds(r, open, 'open_handoffs')) refuse('open_handoffs');
  // One that begins with an agent and may escalate counts as if it had, or deadlines would carry a flood to people.
  const withPeople = currentHop(r.handoff).step.agent === undefined;
  if (!withPeople && next_steps.every(({ agent }) => agent !== undefined)) return;
  if (exceeds(r, for_people + (withPeople ? 0 : 1), 'open_for_people')) refuse('open_for_people');
}

/** Whether the step that has just begun must wait in the inbox with no contact. If so, the ledger says why. */
export function withholdContacts(r: Ruling): boolean {
  const { source_agent } = r.handoff;
  const { step, hop } = currentHop(r.handoff);
  if (!interrupts(step)) return false;
  const count = r.state.get('interruptions', interruptionsId(source_agent, hop.target))?.count ?? 0;
  if (!exceeds(r, count, 'contacts_per_hour')) return false;
  const contacts_per_hour = limitOf(r.policy, source_agent, 'contacts_per_hour');
  r.emit('contacts.withheld', { target: hop.target, contacts_per_hour });
  return true;
}
