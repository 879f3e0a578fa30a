// Which of a plan's steps can run now, and on what terms. Passing a step over never lowers the oversight.
import type { Step } from '../../schemas/policy.ts';
import type { DecisionBuilder } from '../engine/decision-builder.ts';
import { merged } from '../engine/merged.ts';
import { currentHop, type HandoffState } from '../engine/state.ts';
import { groupsOf } from '../policy/groups.ts';
import { awayUntil, isSuspended, type PolicyInForce } from '../policy/in-force.ts';
import { addresseesOf, agentOf, isOnStep, keepsPlaceOn, membersByRole, rolesOf, stepAllows } from '../policy/lookup.ts';
import { withPersonOnCall } from '../schedule/rotas.ts';
import { mustBeSupervised, type Plan } from './route.ts';

export interface StepPlan extends Plan {
  /** Set for a request or a pass, which starts the default expiry again. */
  resetsExpiry?: boolean;
  minApprovals?: number;
  /** Set where an earlier step barred the requester, so that these do too. */
  exclude?: Step['exclude'];
  /** The first step's deadline, where it is not to have a time of its own. */
  keptDeadline?: { at: string | undefined };
}

export interface UsableSteps {
  steps: Step[];
  why: string;
  isFallback: boolean;
  /** Set where no step has anybody. The handoff then waits with the first people, who may come back. */
  waits: boolean;
}

export const targetOf = (step: Step): string => step.agent ?? step.human ?? step.on_call ?? rolesOf(step).join('+');

export function approvalsOf(steps: Step[]): number {
  return Math.max(1, ...steps.map(({ approvals = 1, all_of = [] }) => Math.max(approvals, all_of.length)));
}

const excludeOf = (steps: Step[]): Step['exclude'] => steps.find(({ exclude }) => exclude?.length)?.exclude;

/** The oversight that a handoff has now. A next step that is given it cannot have less. */
export function oversightOf(handoff: HandoffState): Pick<StepPlan, 'supervised' | 'minApprovals' | 'exclude'> {
  const steps = [...handoff.hops.map(({ step }) => step), ...handoff.next_steps];
  const exclude = excludeOf(steps);
  if (currentHop(handoff).hop.transfer_mode !== 'supervised') return { exclude };
  return { supervised: 'an earlier hop was supervised', minApprovals: approvalsOf(steps), exclude };
}

/** A role with groups is never empty: a member may sign in at any time. */
function isEmpty(policy: PolicyInForce, role: string): boolean {
  if (groupsOf(policy, role).length > 0) return false;
  for (const name of membersByRole(policy.humans).get(role) ?? []) if (isOnStep(policy, { role }, name)) return false;
  return true;
}

/** An excluded requester counts as somebody: an agent must not get past a step by naming its only person. */
export function whyNobody(policy: PolicyInForce, step: Step): string | undefined {
  const { agent, human } = step;
  if (agent !== undefined) {
    if (!agentOf(policy, agent)) return `${agent} has left the policy`;
    return isSuspended(policy, { kind: 'agent', id: agent }) ? `${agent} is suspended` : undefined;
  }
  if (human !== undefined) return keepsPlaceOn(policy, step, human) ? undefined : `${human} can no longer answer`;
  if (step.on_call !== undefined && addresseesOf(policy, step).length === 0) return `nobody is left in ${step.on_call}`;
  const role = rolesOf(step).find((each) => isEmpty(policy, each));
  return role && `nobody is left in ${role}`;
}

/** Why a step cannot be given this handoff, if it cannot. */
export function whyNotEligible(d: DecisionBuilder, step: Step): string | undefined {
  const { agent } = step;
  if (agent === undefined) return d.has('steps_with_nobody_are_passed_over') ? whyNobody(d.policy, step) : undefined;
  const { hops, task_id, source_agent } = d.handoff;
  const gone = whyNobody(d.policy, step);
  if (gone) return gone;
  if (agent === source_agent || hops.some((hop) => hop.step.agent === agent))
    return `loop: ${agent} is already on the path`;
  if (d.state.get('task', task_id)?.waiting.some(([name]) => name === agent))
    return `loop: ${agent} is waiting in this task`;
  // People who pass a step among themselves must not use up the hops of a later agent.
  const made = hops.filter((hop) => hop.step.moved_by === undefined).length;
  return made >= d.policy.max_hops ? `max_hops (${d.policy.max_hops}) reached` : undefined;
}

/** The step of a role or a rota that was narrowed to a person who has gone or is away is the whole team's again. */
function widened(d: DecisionBuilder, step: Step): Step {
  if ((step.role ?? step.on_call) === undefined || step.human === undefined) return step;
  const absent = whyNotEligible(d, step) ?? awayUntil(d.policy, step.human, d.now);
  return absent ? { ...step, human: undefined, moved_by: undefined } : step;
}

/** The fallback inherits the oversight of the steps that it replaces. In `all_of` it stands in for the empty roles alone. */
function inheriting(d: DecisionBuilder, fallback: Step, replaced: Step[]): Step {
  const earlier = d.handoff.hops.map(({ step }) => step);
  const approvals = approvalsOf([fallback, ...earlier]);
  const mode = replaced.some((step) => step.mode === 'supervised') ? 'supervised' : fallback.mode;
  const step = { ...fallback, mode, exclude: excludeOf([fallback, ...earlier]), ...(approvals > 1 && { approvals }) };
  const [{ role: standIn }, roles] = [fallback, replaced.findLast(({ all_of }) => all_of)?.all_of];
  if (!roles || standIn === undefined) return step;
  return { ...step, role: undefined, all_of: roles.map((role) => (isEmpty(d.policy, role) ? standIn : role)) };
}

function choose(d: DecisionBuilder, plan: StepPlan): UsableSteps & { passedOver: Step[] } {
  const planned = plan.steps.map((step) => widened(d, step));
  const notes = new Set([plan.why]);
  const first = planned.findIndex((step) => {
    const note = whyNotEligible(d, step);
    if (note) notes.add(note);
    return !note;
  });
  const passedOver = planned.slice(0, first < 0 ? undefined : first).filter(({ agent }) => agent === undefined);
  const found = { why: [...notes].join('; '), isFallback: false, waits: false, passedOver };
  if (first >= 0) return { steps: planned.slice(first), ...found };

  const { fallback } = d.policy;
  const note = fallback && whyNotEligible(d, fallback);
  if (passedOver[0] && (!fallback || note)) {
    return { ...found, steps: planned.slice(planned.indexOf(passedOver[0])), waits: true, passedOver: [] };
  }
  if (!fallback) return { ...found, steps: [], why: `${found.why}; the policy has no fallback` };
  const why = `${found.why}; ${note ? `fallback: ${note}` : 'fallback'}`;
  const steps = note && fallback.agent ? [] : [inheriting(d, fallback, planned)];
  return { ...found, steps, why, isFallback: true };
}

function shape(
  d: DecisionBuilder,
  given: Step,
  supervised: boolean,
  plan: Pick<StepPlan, 'minApprovals' | 'exclude'>,
): Step {
  const { recipient, on_behalf_of } = d.handoff;
  const exclude = excludeOf([given, plan]);
  const step = exclude ? { ...given, exclude, requester: on_behalf_of } : given;
  // An agent's step keeps the number of approvals too, for the people who will sign its proposal.
  const approvals = Math.max(approvalsOf([step]), plan.minApprovals ?? 1);
  if (approvals > 1) return { ...step, approvals, mode: 'supervised' };
  const narrowed = recipient !== undefined && step.role !== undefined && stepAllows(d.policy, step, recipient);
  // A reassignment names its person itself, and the request's `recipient` must not take it back.
  const human =
    narrowed && !('keptDeadline' in plan) && !awayUntil(d.policy, recipient, d.now) ? recipient : step.human;
  return merged(step, { human, mode: supervised ? 'supervised' : (step.mode ?? 'warm') });
}

/** The plan's steps from the first that can run, or else the fallback. None if the handoff has nowhere to go. */
export function usableSteps(d: DecisionBuilder, plan: StepPlan): UsableSteps {
  const { steps, why, isFallback, waits, passedOver } = choose(d, plan);
  const inherited = passedOver.some(({ mode }) => mode === 'supervised')
    ? 'a step that was passed over was'
    : undefined;
  const asked = d.handoff.judged?.verdict === 'ask' ? 'the policy asks about this action' : undefined;
  const supervised = mustBeSupervised(d.policy, d.handoff) ?? plan.supervised ?? asked ?? inherited;
  const terms = merged(plan, {
    minApprovals: Math.max(plan.minApprovals ?? 1, approvalsOf(passedOver)),
    exclude: excludeOf([plan, ...passedOver]),
  });
  return {
    steps: steps
      .map((step) => shape(d, step, supervised !== undefined, terms))
      .map((step, index) => (index === 0 ? withPersonOnCall(d.policy, step, d.now) : step)),
    why: supervised && steps.length > 0 ? `${why}; supervised because ${supervised}` : why,
    isFallback,
    waits,
  };
}
