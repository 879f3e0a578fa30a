import type { Answer } from '../../schemas/bodies.ts';
import type { Command, Reply } from '../../schemas/commands.ts';
import { durationMs } from '../../schemas/duration.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { raiseBaseline } from '../checks/rules.ts';
import { confidenceOf } from '../confidence.ts';
import { currentHop } from '../state.ts';
import { later } from '../time.ts';
import { asHolder, asPerson } from './access.ts';
import { commandCargo, grownBytes } from './request.ts';
import type { Ruling } from './ruling.ts';
import { signOff } from './signoff.ts';
import { routerCargo, startStep } from './steps.ts';
import { checkVerdict } from './verdict.ts';

function checkActionHash(r: Ruling, { action_hash, args }: Answer): void {
  const current = r.handoff.action_hash;
  if (current === undefined) {
    if (args) throw new PassdownError('invalid_answer', 'args needs an action to edit', { path: 'args' });
  } else if (action_hash === undefined) {
    const message = 'action_hash is required: an answer to an action quotes the hash of what was shown';
    throw new PassdownError('invalid_answer', message, { path: 'action_hash' });
  } else if (action_hash !== current) {
    const message = 'action_hash is not that of the current action, which may have been edited; read it again';
    throw new PassdownError('stale_action', message, { path: 'action_hash' });
  }
}

function complete(r: Ruling, { choice, output, rationale, constraints, context, signals }: Answer): void {
  const approved_action = choice === 'approve' ? r.handoff.action : undefined;
  r.emit('handoff.completed', {
    choice,
    output,
    rationale,
    constraints,
    answered_by: { kind: r.actor.kind, id: r.actor.id },
    answer_confidence: confidenceOf(r.policy, r.actor.id, signals) ?? undefined,
    approved_action,
    approval_expires_at: approved_action && later(r.now, durationMs(r.policy.approval_lifetime)),
    context_offset: context && r.occasion.offset,
  });
  raiseBaseline(r, choice);
}

/** An agent's supervised answer waits for a person: the plan's next people, or the fallback. */
function propose(r: Ruling, { choice, output, rationale, constraints, context, signals }: Answer): void {
  const agent = r.actor.id;
  r.emit('proposal.made', { agent, choice, output, rationale, constraints });
  const cargo = context
    ? commandCargo(r, signals)
    : { ...routerCargo(r, `${agent} proposes an answer`), confidence: confidenceOf(r.policy, agent, signals) };
  const steps = r.handoff.next_steps.filter((step) => !step.agent);
  startStep(r, { steps, why: `sign-off on the proposal of ${agent}`, supervised: 'an agent cannot sign off' }, cargo);
}

export function answer(r: Ruling, { body }: Command<'handoff.answer'>): Reply {
  const byAgent = r.actor.kind === 'agent';
  if (byAgent) asHolder(r, body.lease);
  else asPerson(r);
  checkVerdict(r.handoff, body);
  checkActionHash(r, body);
  // A bare verdict is always let in, so that a full handoff can still be settled.
  if (body.context || body.args || body.output !== undefined) grownBytes(r);

  if (!byAgent) {
    const agreed = signOff(r, body);
    if (agreed) complete(r, { ...body, ...agreed });
  } else if (body.args) {
    throw new PassdownError('invalid_answer', 'args can be edited only by a person', { path: 'args' });
  } else if (currentHop(r.handoff).hop.transfer_mode === 'supervised') {
    propose(r, body);
  } else {
    complete(r, body);
  }
  return {};
}
