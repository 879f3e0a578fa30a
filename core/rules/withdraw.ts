// The ways to give up a handoff without an answer.
import type { Command, Reply } from '../../schemas/commands.ts';
import { asHolder, asPerson, asSource, requireOpen } from './access.ts';
import { fail } from './endings.ts';
import type { Ruling } from './ruling.ts';
import { endStep } from './steps.ts';

/** An agent's decline moves to the next step. A person's ends the handoff: nobody shops for another answer. */
export function decline(r: Ruling, { body: { lease, rationale } }: Command<'handoff.decline'>): Reply {
  if (r.actor.kind === 'agent') {
    asHolder(r, lease);
    endStep(r, 'declined', rationale);
  } else {
    asPerson(r);
    r.emit('handoff.declined', { rationale, answered_by: { kind: r.actor.kind, id: r.actor.id } });
  }
  return {};
}

export function reportFailure(r: Ruling, { body }: Command<'handoff.fail'>): Reply {
  asHolder(r, body.lease);
  fail(r, { code: 'agent_failed', message: `${r.actor.id} could not do the work`, ...body.error });
  return {};
}

export function cancel(r: Ruling, { body }: Command<'handoff.cancel'>): Reply {
  const handoff = asSource(r);
  if (handoff.status === 'cancelled') return {};
  requireOpen(handoff);
  r.emit('handoff.cancelled', { rationale: body.rationale });
  return {};
}
