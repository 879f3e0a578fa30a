// Moves a handoff from step to step. Each step that starts adds a hop.
import { durationMs } from '../../schemas/duration.ts';
import type { ContextSource, EventData } from '../../schemas/events.ts';
import type { Confidence, Hop } from '../../schemas/handoff.ts';
import type { Step } from '../../schemas/policy.ts';
import { hashOf } from '../canonical.ts';
import { wantContacts } from '../contacts/want.ts';
import { hopHashOf } from '../hops.ts';
import { agentOf, stepAllows } from '../policy/lookup.ts';
import { currentHop, type HandoffState } from '../state.ts';
import { later } from '../time.ts';
import { endUnanswered, fail } from './endings.ts';
import { withholdContacts } from './limits.ts';
import { mustBeSupervised, type Plan } from './route.ts';
import type { Ruling } from './ruling.ts';

export const DAY_MS = 86_400_000;

/** What the next hop carries. */
export interface Cargo {
  source_agent: string;
  confidence: Confidence | null;
  context: ContextSource;
  context_hash: string;
}

export interface Move extends Plan {
  /** A request or a pass, which sets the default expiry anew. */
  afresh?: boolean;
  /** Why every remaining step is supervised, beside the reasons that the handoff itself gives. */
  supervised?: string;
  minApprovals?: number;
}

/** Why an agent cannot be given this handoff, if it cannot. */
function obstacle(r: Ruling, agent: string): string | undefined {
  const { hops, task_id, source_agent } = r.handoff;
  if (!agentOf(r.policy, agent)) return `${agent} has left the policy`;
  if (agent === source_agent || hops.some(({ step }) => step.agent === agent))
    return `loop: ${agent} is already on the path`;
  if (r.state.get('task', task_id)?.waiting.some(([name]) => name === agent))
    return `loop: ${agent} is waiting in this task`;
  return hops.length >= r.policy.max_hops ? `max_hops (${r.policy.max_hops}) reached` : undefined;
}

function defaultExpiryMs(steps: Step[]): number {
  const sum = steps.reduce((total, { within }) => total + (within ? durationMs(within) : 0), 0);
  if (steps.every(({ within }) => within)) return sum;
  return sum < DAY_MS ? DAY_MS : sum + DAY_MS;
}

function approvalsOf(steps: Step[]): number {
  return Math.max(1, ...steps.map(({ approvals = 1 }) => approvals));
}

/** The steps that can run, or the fallback. The fallback inherits the oversight of the steps that it replaces. */
function usableSteps(r: Ruling, move: Move): Plan {
  const notes = new Set([move.why]);
  const first = move.steps.findIndex(({ agent }) => {
    const note = agent && obstacle(r, agent);
    if (note) notes.add(note);
    return !note;
  });
  if (first >= 0) return { steps: move.steps.slice(first), why: [...notes].join('; ') };
  const { fallback } = r.policy;
  const note = fallback?.agent && obstacle(r, fallback.agent);
  const why = [...notes, note ? `fallback: ${note}` : 'fallback'].join('; ');
  if (!fallback || note)
    return { steps: [], why: fallback ? why : `${[...notes].join('; ')}; the policy has no fallback` };
  const supervised = move.steps.some(({ mode }) => mode === 'supervised');
  const approvals = approvalsOf([fallback, ...r.handoff.hops.map(({ step }) => step)]);
  const mode = supervised ? 'supervised' : fallback.mode;
  return { steps: [{ ...fallback, mode, ...(approvals > 1 && { approvals }) }], why };
}

function shape(r: Ruling, step: Step, supervised: boolean, minApprovals: number): Step {
  // An agent's step carries the count too, for the people who will sign its proposal.
  const approvals = Math.max(step.approvals ?? 1, minApprovals);
  if (approvals > 1) return { ...step, approvals, mode: 'supervised' };
  const { recipient } = r.handoff;
  const narrowed = recipient !== undefined && step.role !== undefined && stepAllows(r.policy, step, recipient);
  return { ...step, ...(narrowed && { human: recipient }), mode: supervised ? 'supervised' : (step.mode ?? 'warm') };
}

/** Starts the first step that can run, or fails the handoff with `no_route`. */
export function startStep(r: Ruling, move: Move, cargo: Cargo): void {
  const { handoff } = r;
  const usable = usableSteps(r, move);
  const supervised = mustBeSupervised(r.policy, handoff) ?? move.supervised;
  const steps = usable.steps.map((step) => shape(r, step, supervised !== undefined, move.minApprovals ?? 1));
  const [step, ...next_steps] = steps;
  if (!step) return fail(r, { code: 'no_route', message: `Nobody can take this handoff: ${usable.why}` });

  const fields: Omit<Hop, 'hash'> = {
    request_id: handoff.request_id,
    at: r.now,
    source_agent: cargo.source_agent,
    handoff_reason: handoff.handoff_reason,
    target_type: step.agent ? 'agent' : 'human',
    target: (step.agent ?? step.human ?? step.role) as string,
    transfer_mode: step.mode ?? 'warm',
    routed_by: supervised ? `${usable.why}; supervised because ${supervised}` : usable.why,
    confidence: cargo.confidence,
    context_hash: cargo.context_hash,
    prev_hash: r.state.get('task', handoff.task_id)?.last_hop_hash ?? null,
  };
  // A step that the plan did not have, the fallback, gets its own time too.
  const renewed = !handoff.fixed_expiry && (move.afresh || !move.steps.includes(usable.steps[0] as Step));
  r.emit('hop.added', {
    hop: { ...fields, hash: hopHashOf(fields) },
    context: cargo.context,
    step,
    next_steps,
    step_deadline: step.within && later(r.now, durationMs(step.within)),
    expires_at: renewed ? later(r.now, defaultExpiryMs(steps)) : handoff.expires_at,
    lease: step.agent && r.token('lease'),
  });
  const over = !withholdContacts(r) && wantContacts(r);
  if (over) endStep(r, over);
}

/** Cargo for a hop that no command brought context for. The router says in a line what happened. */
export function routerCargo(r: Ruling, summary: string): Cargo {
  const { hop, step } = currentHop(r.handoff);
  const inline = { salt: r.token('salt'), summary };
  return {
    source_agent: step.agent ?? hop.source_agent,
    confidence: null,
    context: { inline },
    context_hash: hashOf(inline),
  };
}

/** Keeps the oversight that a handoff has now, so that leaving a step can never lower it. */
export function oversightOf(handoff: HandoffState): Pick<Move, 'supervised' | 'minApprovals'> {
  if (currentHop(handoff).hop.transfer_mode !== 'supervised') return {};
  const minApprovals = approvalsOf([...handoff.hops.map(({ step }) => step), ...handoff.next_steps]);
  return { supervised: 'an earlier hop was supervised', minApprovals };
}

const STEP_ENDINGS = {
  deadline: 'did not answer in time',
  declined: 'declined',
  unanswered: 'gave no answer when contacted',
  unreachable: 'could not be reached',
};

/** Ends the current step with no answer, and starts the next one or ends the handoff. */
export function endStep(r: Ruling, why: EventData<'step.ended'>['why'], rationale?: string): void {
  const { handoff } = r;
  r.emit('step.ended', { why, rationale });
  const story = `${currentHop(handoff).hop.target} ${STEP_ENDINGS[why]}`;
  if (handoff.next_steps.length === 0 && why !== 'declined') {
    if (why === 'unreachable') return fail(r, { code: 'contact_failed', message: story });
    return endUnanswered(r, why === 'deadline' ? 'handoff.expired' : 'handoff.unanswered');
  }
  // An agent chooses whether to decline or to stay silent, so neither may lead to a step with less oversight.
  const supervised = currentHop(handoff).step.agent ? oversightOf(handoff).supervised : undefined;
  const move = { steps: handoff.next_steps, why: `escalation: ${story}`, supervised };
  startStep(r, move, routerCargo(r, rationale ? `${story}: ${rationale}` : story));
}
