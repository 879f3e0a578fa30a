import type { VNode } from 'preact';
import type { Confidence, Hop } from '../../../../schemas/handoff.ts';
import { sentence } from '../words.ts';

const percent = (share: number): string => `${100 * Math.min(1, share)}%`;

function Gauge({ agent, confidence }: { agent: string; confidence: Confidence }): VNode {
  const { score, threshold, calibrated, breakdown } = confidence;
  const parts = Object.entries(breakdown).sort(([a], [b]) => b.localeCompare(a));
  const sum = parts.reduce((total, [, { contribution }]) => total + contribution, 0);
  const under = score < threshold;
  // Rounding must not make a score that is under its floor look equal to it.
  const digits = under && score.toFixed(2) === threshold.toFixed(2) ? 4 : 2;
  return (
    <div class={under ? 'gauge under' : 'gauge'}>
      <p class="spread">
        <span>
          <strong class="score">{score.toFixed(digits)}</strong>{' '}
          <span class="muted">
            {agent}
            {calibrated && ', calibrated'}
          </span>
        </span>
        <span class={`tag ${under ? 'warn' : 'good'}`}>
          {under ? 'Under' : 'Meets'} its floor of {threshold.toFixed(digits)}
        </span>
      </p>
      <div class="bar" aria-hidden="true">
        {/* A calibrated score is no longer the parts' sum, so they keep their proportions within it. */}
        {parts.map(([name, { contribution }]) => (
          <i key={name} class={name} style={{ width: percent(sum > 0 ? (score * contribution) / sum : 0) }} />
        ))}
        <b style={{ left: percent(threshold) }} />
      </div>
      <dl class="signals">
        {parts.map(([name, { value, weight, contribution }]) => (
          <div key={name}>
            <dt>
              <i class={`swatch ${name}`} />
              {sentence(name)}
            </dt>
            <dd>
              {value.toFixed(2)} × {weight.toFixed(2)} = {contribution.toFixed(2)}
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

export function Confidences({ hops }: { hops: Hop[] }): VNode | null {
  if (!hops.some(({ confidence }) => confidence)) return null;
  return (
    <section class="card padded">
      <h2 class="section">Confidence</h2>
      {hops.map(
        ({ hash, source_agent, confidence }) =>
          confidence && <Gauge key={hash} agent={source_agent} confidence={confidence} />,
      )}
    </section>
  );
}
