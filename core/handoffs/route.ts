// Picks the steps for a transfer, and says why.
import type { Action } from '../../schemas/bodies.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { EventData } from '../../schemas/events.ts';
import type { Policy, Route, Step } from '../../schemas/policy.ts';
import type { HandoffReason, TransferMode } from '../../schemas/primitives.ts';
import { hashOf } from '../engine/canonical.ts';
import { evaluate } from '../policy/conditions.ts';
import { isIrreversible } from '../policy/irreversible.ts';
import { denial, hasToolRules, requirePermitted, undecidable } from '../policy/judge-action.ts';
import { matchesPattern } from '../policy/lookup.ts';
import { matchesAnySpelling, spellingsOf } from '../policy/spelling.ts';
import { categoryOf } from '../policy/tools.ts';
import type { Open } from '../vault/pointers.ts';

export interface Transfer {
  /** The agent that asked. It is the one that would run the action, so conditions are about it. */
  source_agent: string;
  /** The agent that hands over now, if another. A route's `source` is about it. */
  passed_by?: string;
  handoff_reason: HandoffReason;
  capability?: string;
  action?: Action;
  on_behalf_of?: string;
  open?: Open;
}

export function transferOf(handoff: Transfer, open: Open | undefined, passed_by?: string): Transfer {
  const { source_agent, handoff_reason, capability, action, on_behalf_of } = handoff;
  return { source_agent, passed_by, handoff_reason, capability, action, on_behalf_of, open };
}

export interface Plan {
  steps: Step[];
  why: string;
  /** Why every remaining step is supervised, beside the reasons that the handoff itself gives. */
  supervised?: string;
  judged?: EventData<'action.judged'>;
}

const AGENT_MODES: Partial<Record<HandoffReason, TransferMode>> = {
  confidence_threshold: 'warm',
  competence_boundary: 'warm',
  tool_failure: 'cold',
};

/** The first route whose `when` holds. An `if` that cannot be evaluated denies. */
function routeFor(policy: Policy, transfer: Transfer, anySpelling: boolean): Route | undefined {
  const { source_agent: agent, handoff_reason, capability, on_behalf_of, open } = transfer;
  const action = transfer.action && { ...transfer.action, category: categoryOf(policy, transfer.action) };
  const exact = (text: string | undefined) => (patterns: string[] | undefined) =>
    !patterns || (text !== undefined && patterns.some((pattern) => matchesPattern(pattern, text)));
  const loose = (text: string | undefined): ReturnType<typeof exact> => {
    const [isExact, spellings] = [exact(text), anySpelling && text !== undefined ? spellingsOf(text) : []];
    return (patterns) =>
      isExact(patterns) || (patterns ?? []).some((pattern) => matchesAnySpelling(pattern, spellings));
  };
  const [isReason, isSource] = [exact(handoff_reason), exact(transfer.passed_by ?? agent)];
  const [isCapability, isCategory, isAction] = [loose(capability), loose(action?.category), loose(action?.name)];
  return policy.routes.find(({ name, when = {} }) => {
    if (!isReason(when.reason) || !isSource(when.source)) return false;
    if (!isCapability(when.capability) || !isCategory(when.category) || !isAction(when.action)) return false;
    const holds = when.if === undefined || evaluate(when.if, { agent, on_behalf_of, action, open });
    if (typeof holds === 'boolean') return holds;
    throw denial(undecidable(`The condition of route ${name}`, when.if ?? '', holds));
  });
}

function withModes(steps: Step[], { handoff_reason }: Transfer): Step[] {
  return steps.map((step) => ({ ...step, mode: step.mode ?? (step.agent ? AGENT_MODES[handoff_reason] : undefined) }));
}

/** For a transfer that no route takes. With no steps, the fallback is used. */
function defaultPlan(policy: Policy, { handoff_reason, capability, source_agent, passed_by }: Transfer): Plan {
  const mode = AGENT_MODES[handoff_reason];
  if (!mode) return { steps: [], why: `no route matches ${handoff_reason}` };
  const capable = Object.entries(policy.agents)
    .filter(([name]) => name !== (passed_by ?? source_agent) && capability !== undefined)
    .filter(([, { capabilities = [] }]) =>
      capabilities.some((pattern) => matchesPattern(pattern, capability as string)),
    )
    .map(([name]) => name);
  if (capable.length === 0) return { steps: [], why: 'no route matches, and no other agent has the capability' };
  return {
    steps: capable.sort().map((agent) => ({ agent, mode })),
    why: `default for ${handoff_reason}: an agent with the capability`,
  };
}

/** Whether the steps for an action can depend on its arguments, or on the operator's word about its tool. */
export function judgesActions(policy: Policy): boolean {
  return hasToolRules(policy) || policy.routes.some(({ when }) => when?.if !== undefined);
}

function requireRequester({ fallback }: Policy, steps: Step[], { on_behalf_of }: Transfer): void {
  if (on_behalf_of !== undefined || !(steps.length > 0 ? steps : [fallback]).some((step) => step?.exclude?.length))
    return;
  const message = 'on_behalf_of is required: the policy bars the person for whom the agent works from approving this';
  throw new PassdownError('invalid_request', message, { path: 'on_behalf_of' });
}

/**
 * The steps of the tool's rule, else those of the first matching route, else the default for the handoff's reason.
 * Throws `denied`, or a refusal where a step excludes a requester whom the transfer does not name.
 */
export function planFor(policy: Policy, transfer: Transfer, anySpelling: boolean): Plan {
  const { source_agent: agent, on_behalf_of, action, open } = transfer;
  const permitted =
    action && judgesActions(policy) ? requirePermitted(policy, { agent, on_behalf_of, action, open }) : undefined;
  const route = permitted?.steps ? undefined : routeFor(policy, transfer, anySpelling);
  const steps = permitted?.steps ?? route?.steps;
  const why = route ? `route ${route.name}` : `rule ${permitted?.rule} of ${permitted?.tool}`;
  const plan = steps ? { steps: withModes(steps, transfer), why } : defaultPlan(policy, transfer);
  requireRequester(policy, plan.steps, transfer);
  if (!permitted) return plan;

  const { verdict, tool, rule, category, editable, caps } = permitted;
  const conditional = verdict === 'none' && policy.routes.some(({ when }) => when?.if !== undefined);
  const demand = verdict === 'ask' || conditional ? hashOf([verdict, steps ?? []]) : undefined;
  // An agent asks about an action under a capped `allow` when it is past the cap.
  const supervised = verdict === 'ask' || caps ? 'the policy asks about this action' : undefined;
  return {
    ...plan,
    supervised,
    judged: { verdict, tool, rule, category, editable, passed_by: transfer.passed_by, demand },
  };
}

/** Why every step must be supervised, whatever the route says; undefined if the route decides. */
export function mustBeSupervised(policy: Policy, { handoff_reason, action }: Transfer): string | undefined {
  if (handoff_reason === 'policy_requires_human') return 'the policy requires a person';
  const irreversible = handoff_reason === 'irreversible_action' || (action && isIrreversible(policy, action));
  return irreversible ? 'the action is irreversible' : undefined;
}
