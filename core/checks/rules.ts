import type { HandoffRequest } from '../../schemas/bodies.ts';
import type { Used } from '../../schemas/checks.ts';
import type { Command, Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { ToolVerdict } from '../../schemas/tools.ts';
import { drawSample, labelSample } from '../autonomy/sampling.ts';
import { withdrawalOf } from '../autonomy/withdrawals.ts';
import { failsRules } from '../calibration/curve.ts';
import { hashOf } from '../engine/canonical.ts';
import { notFound, type DecisionBuilder } from '../engine/decision-builder.ts';
import { accessOf } from '../handoffs/view.ts';
import { hasToolRules, requirePermitted } from '../policy/judge-action.ts';
import { humanOf } from '../policy/lookup.ts';
import { sealsPersonalData } from '../screen/screen.ts';
import { capReached } from './allowance.ts';
import { newCheckId } from './ids.ts';
import { judge, MEASURES } from './judge.ts';
import { budgetId, findCheck, signalsOf } from './state.ts';

/** The choices that approve a cost spike. */
const GO_ON = ['approve', 'continue'];

export function check(d: DecisionBuilder, { body }: Command<'check.request'>): Reply {
  const agent = d.actor.id;
  const approved = body.usage && d.state.get('budget', budgetId(agent, body.task_id))?.approved;
  const check_id = newCheckId(
    body.task_id,
    d.context.command.id,
    d.has('checks_are_read_from_the_log') ? d.context.offset : undefined,
  );
  const { action, task_id } = body;
  const on_behalf_of = d.actor.on_behalf_of ?? body.on_behalf_of;
  const permitted =
    action && hasToolRules(d.policy)
      ? requirePermitted(d.policy, { agent, on_behalf_of, action, open: d.open })
      : undefined;
  const { steps, caps, ...said } = permitted ?? {};
  const tool = permitted && (said as ToolVerdict);
  // A counter is named by the rule's condition and not by its place, so that a rule added above it resets nothing.
  const counter = caps ? hashOf([tool?.tool, caps.condition ?? '']).slice(0, 16) : '';
  const cap = caps && capReached(d.state, caps, { counter, agent, task_id, at: d.now });
  const vetoes = {
    withdrawn: withdrawalOf(d.state.get('withdrawals', ''), agent).active,
    failedRules: d.has('failed_rules_stop_a_check') && failsRules(body.signals),
  };
  const { proceed, reasons, confidence } = judge(d.policy, agent, body, approved, { ...tool, cap }, vetoes);
  const spiked = reasons.some(({ handoff_reason }) => handoff_reason === 'cost_spike');
  const spike = spiked ? { tokens: body.usage?.tokens, calls: body.usage?.calls } : undefined;
  d.emit('check.made', { check_id, proceed, reasons, confidence, tool, spike });
  if (caps && proceed) {
    d.emit('allowance.used', { counter, per_task: caps.per_task !== undefined, per_hour: caps.per_hour !== undefined });
  }
  if (proceed) drawSample(d, check_id);
  const vault = sealsPersonalData(d.policy) && { accepts_personal_data: true };
  return { data: { check_id, proceed, reasons, confidence, tool, ...vault } };
}

/**
 * The check that led to a request. A `cost_spike` request that names no check refers to the agent's last spike in the
 * task.
 */
export function checkBehind(
  d: DecisionBuilder,
  { check_id, handoff_reason, task_id }: HandoffRequest,
): string | undefined {
  if (check_id !== undefined || handoff_reason !== 'cost_spike') return check_id;
  return d.state.get('budget', budgetId(d.actor.id, task_id))?.last_spike;
}

/** When a cost spike is approved, what had been used at its check becomes the baseline. A baseline never falls. */
export function raiseBaseline(d: DecisionBuilder, choice: string | undefined): void {
  const { check_id, hops, source_agent: agent, task_id } = d.handoff;
  if (check_id === undefined || hops[0]?.hop.handoff_reason !== 'cost_spike' || !GO_ON.includes(choice ?? '')) return;
  const asked = findCheck(d.state, check_id);
  if (!asked?.spike || asked.agent !== agent || asked.task_id !== task_id) return;
  const baseline: Used = { ...d.state.get('budget', budgetId(agent, task_id))?.approved };
  for (const measure of MEASURES) baseline[measure] = Math.max(baseline[measure] ?? 0, asked.spike[measure] ?? 0);
  d.emit('baseline.raised', { agent, check_id, baseline });
}

/**
 * Records an outcome. A check's may come from its agent or any listed person, and a handoff's from its parties. The
 * last report counts.
 */
export function reportOutcome(d: DecisionBuilder, { body: { check_id, correct } }: Command<'outcome.report'>): Reply {
  const { actor } = d;
  if (check_id === undefined) {
    const { handoff } = d;
    if (!accessOf(handoff, actor, d.policy)) throw notFound();
    const agent = handoff.source_agent;
    const named = handoff.check_id === undefined ? undefined : findCheck(d.state, handoff.check_id);
    const behind = named?.agent === agent ? named : undefined;
    const signals = signalsOf(handoff.hops[0]?.hop.confidence) ?? behind?.signals;
    d.emit('outcome.recorded', { check_id: behind && handoff.check_id, correct, agent, escalated: true, signals });
    return {};
  }
  const made = findCheck(d.state, check_id);
  if (!made || !(actor.kind === 'human' ? humanOf(d.policy, actor.id) : actor.id === made.agent)) {
    throw new PassdownError('not_found', 'There is no such check, or it is another agent’s', { path: 'check_id' });
  }
  const { agent, task_id, proceed, signals } = made;
  return d.attempt({ actor, task_id }, (inner) => {
    inner.emit('outcome.recorded', { check_id, correct, agent, escalated: !proceed, signals });
    return labelSample(inner, check_id, agent, correct);
  });
}
