// Moves a handoff from step to step. Each step that starts adds a hop.
import type { ContextSource } from '../../schemas/events.ts';
import type { Confidence, Hop } from '../../schemas/handoff.ts';
import type { Step } from '../../schemas/policy.ts';
import { wantContacts } from '../contacts/want.ts';
import { hashOf } from '../engine/canonical.ts';
import type { DecisionBuilder } from '../engine/decision-builder.ts';
import { merged } from '../engine/merged.ts';
import { currentHop } from '../engine/state.ts';
import { later } from '../engine/time.ts';
import { afterStepTime } from '../schedule/working-hours.ts';
import { endUnanswered, fail } from './endings.ts';
import { hopHashOf } from './hops.ts';
import { withholdContacts } from './limits.ts';
import { oversightOf, targetOf, usableSteps, type StepPlan, type UsableSteps } from './usable-steps.ts';

export const DAY_MS = 86_400_000;

/** What the next hop carries. */
export interface HopPayload {
  source_agent: string;
  confidence: Confidence | null;
  context: ContextSource;
  context_hash: string;
}

/** Late enough for each step to have all of its time. */
function defaultExpiry({ policy, now }: DecisionBuilder, steps: Step[]): string {
  const end = steps.reduce((time, step) => (step.within ? afterStepTime(policy, step, time, step.within) : time), now);
  if (steps.every(({ within }) => within)) return end;
  return later(end < later(now, DAY_MS) ? now : end, DAY_MS);
}

function expiryOf(d: DecisionBuilder, plan: StepPlan, { steps, isFallback }: UsableSteps): string {
  const { fixed_expiry, expires_at } = d.handoff;
  if (fixed_expiry) return expires_at;
  // The default expiry also starts again when the fallback replaces the plan, so that the fallback has its own time.
  if (plan.resetsExpiry || isFallback) return defaultExpiry(d, steps);
  if (plan.keptDeadline || !steps.some(({ calendar }) => calendar)) return expires_at;
  // Working time that begins a moment later than planned can end a weekend later.
  const needed = defaultExpiry(d, steps);
  return needed > expires_at ? needed : expires_at;
}

/** Starts the first step that can run, or fails the handoff with `no_route`. */
export function startStep(d: DecisionBuilder, plan: StepPlan, payload: HopPayload): void {
  const { handoff } = d;
  const usable = usableSteps(d, plan);
  const { steps, why } = usable;
  const [step, ...next_steps] = steps;
  if (!step) return fail(d, { code: 'no_route', message: `Nobody can take this handoff: ${why}` });

  const fields: Omit<Hop, 'hash'> = {
    request_id: handoff.request_id,
    at: d.now,
    source_agent: payload.source_agent,
    handoff_reason: handoff.handoff_reason,
    target_type: step.agent ? 'agent' : 'human',
    target: targetOf(step),
    transfer_mode: step.mode ?? 'warm',
    routed_by: why,
    confidence: payload.confidence,
    context_hash: payload.context_hash,
    prev_hash: d.state.get('task', handoff.task_id)?.last_hop_hash ?? null,
  };
  const after = (duration?: string): string | undefined => duration && afterStepTime(d.policy, step, d.now, duration);
  d.emit('hop.added', {
    hop: merged(fields, { hash: hopHashOf(fields) }),
    context: payload.context,
    step,
    next_steps,
    step_deadline: plan.keptDeadline ? plan.keptDeadline.at : after(step.within),
    remind_at: after(step.via && step.remind),
    expires_at: expiryOf(d, plan, usable),
    lease: step.agent && d.token('lease'),
  });
  const over = !withholdContacts(d) && wantContacts(d);
  if (over) endStep(d, over);
}

/** The payload of a hop for which no command brought a context. Its summary is the router's line on what happened. */
export function routerPayload(d: DecisionBuilder, summary: string): HopPayload {
  const { hop, step } = currentHop(d.handoff);
  const inline = { salt: d.token('salt'), summary };
  return {
    source_agent: step.agent ?? hop.source_agent,
    confidence: null,
    context: { inline },
    context_hash: hashOf(inline),
  };
}

const STEP_ENDINGS = {
  deadline: 'did not answer in time',
  declined: 'declined',
  unanswered: 'gave no answer when contacted',
  unreachable: 'could not be reached',
};

/** Ends the current step with no answer, and starts the next one or ends the handoff. */
export function endStep(d: DecisionBuilder, why: keyof typeof STEP_ENDINGS, rationale?: string): void {
  const { handoff } = d;
  d.emit('step.ended', { why, rationale });
  const story = `${currentHop(handoff).hop.target} ${STEP_ENDINGS[why]}`;
  if (handoff.next_steps.length === 0 && why !== 'declined') {
    if (why === 'unreachable') return fail(d, { code: 'contact_failed', message: story });
    return endUnanswered(d, why === 'deadline' ? 'handoff.expired' : 'handoff.unanswered');
  }
  // An agent chooses whether to decline or to stay silent, so neither may lead to a step with less oversight.
  const supervised = currentHop(handoff).step.agent ? oversightOf(handoff).supervised : undefined;
  const plan = { steps: handoff.next_steps, why: `escalation: ${story}`, supervised };
  startStep(d, plan, routerPayload(d, rationale ? `${story}: ${rationale}` : story));
}
