// Keeps a handoff on the steps that its action demands, whatever changes the action or the policy.
import { PassdownError } from '../../schemas/errors.ts';
import type { DecisionBuilder } from '../engine/decision-builder.ts';
import type { HandoffState } from '../engine/state.ts';
import type { PolicyInForce } from '../policy/in-force.ts';
import type { Open } from '../vault/pointers.ts';
import { judgesActions, planFor, transferOf, type Plan } from './route.ts';
import { routerPayload, startStep } from './steps.ts';

/** Edits and reassignments add hops, which `max_hops` does not count. */
const MAX_HOPS = 200;

export function requireRoomForHop({ hops }: HandoffState): void {
  if (hops.length >= MAX_HOPS)
    throw new PassdownError('too_large', `This handoff has been moved ${MAX_HOPS} times; settle it where it is`);
}

export function recordJudgment(d: DecisionBuilder, { judged }: Plan): void {
  if (!judged) return;
  const { verdict, tool, rule, category, editable, passed_by, demand } = judged;
  d.emit('action.judged', { verdict, tool, rule, category, editable, passed_by, demand });
}

/** Judges the handoff's action as it is now. Undefined where the policy has no word on actions. Throws `denied`. */
export function currentPlan(policy: PolicyInForce, handoff: HandoffState, open?: Open): Plan | undefined {
  if (!handoff.action || !judgesActions(policy)) return undefined;
  return planFor(policy, transferOf(handoff, open, handoff.judged?.passed_by), true);
}

/** Whether the action demands other steps than those that the handoff was given. Under `allow`, the present step stands. */
export function demandsOtherSteps({ judged }: HandoffState, plan: Plan): boolean {
  return plan.judged?.demand !== undefined && plan.judged.demand !== judged?.demand;
}

/** Ends the current step, and starts the plan's. `summary` tells the next target what happened. */
export function switchTo(d: DecisionBuilder, plan: Plan, summary: string): void {
  recordJudgment(d, plan);
  d.emit('step.ended', { why: 'other_rule' });
  startStep(d, { ...plan, resetsExpiry: true }, routerPayload(d, summary));
}
