import type { Signals } from '../schemas/bodies.ts';
import type { Confidence } from '../schemas/handoff.ts';
import type { Policy } from '../schemas/policy.ts';
import { agentOf } from './policy/lookup.ts';

// Without it, 0.4 × 0.85 + 0.4 × 0.85 + 0.2 × 0.85 could fall a hair under a floor of 0.85.
const round = (value: number): number => Math.round(value * 1e9) / 1e9;

/** The weighted score of an agent's signals. A missing signal counts as 0; with none there is nothing to judge. */
export function confidenceOf(policy: Policy, agent: string, signals: Signals | undefined): Confidence | null {
  if (!signals) return null;
  const part = (name: keyof Signals): Confidence['breakdown'][keyof Signals] => {
    const [value, weight] = [signals[name] ?? 0, policy.confidence.weights[name]];
    return { value, weight, contribution: round(value * weight) };
  };
  const breakdown = {
    rule_engine: part('rule_engine'),
    model_judgment: part('model_judgment'),
    data_completeness: part('data_completeness'),
  };
  return {
    score: round(Object.values(breakdown).reduce((sum, { contribution }) => sum + contribution, 0)),
    threshold: agentOf(policy, agent)?.confidence_floor ?? policy.confidence.floor,
    calibrated: false,
    breakdown,
  };
}
