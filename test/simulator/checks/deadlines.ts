import { demand, endingOf } from '../evidence.ts';
import { deadlineOf, follow } from './one-answer.ts';

/** After the storm: a pause, a restart, a rebalance and a rebuild may still be under way, on a clock that is behind. */
const RECOVERY_MS = 10_000;
/** In calm weather: a router's clock that is behind, and one look at the index. */
const LATE_MS = 3500;
const MAX_SKEW_MS = 30_000;

function firedOnTime(id, story, { calmMs }) {
  let holding;
  for (const event of story) {
    const { type, at, data } = event;
    const timed =
      type === 'handoff.expired' || type === 'lease.lapsed' || (type === 'step.ended' && data.why === 'deadline');
    if (holding?.expires_at) {
      const due = deadlineOf(holding);
      if (timed) demand(at >= due, `${type} of ${id} came before its deadline`);
      const latestMs = Math.max(Date.parse(due) + LATE_MS, calmMs + RECOVERY_MS);
      demand(Date.parse(at) <= latestMs, `The deadline ${due} of ${id} had not fired by ${at}`);
    }
    holding = follow(holding, event);
  }
}

export function noDeadlineForgotten(evidence) {
  const { stories, partitions } = evidence;
  for (const [id, story] of stories) {
    demand(endingOf(story), `${id} is still open, long after its expiry`);
    if (!evidence.logClockLeapt) firedOnTime(id, story, evidence);
  }
  for (const { decisions } of partitions) {
    decisions.forEach(({ time }, index) => demand(time >= (decisions[index - 1]?.time ?? ''), 'Time went back'));
    const latestIntake = Math.max(...decisions.map(({ command }) => Date.parse(command.intake_at)));
    demand(
      decisions.every(({ time }) => Date.parse(time) <= latestIntake + MAX_SKEW_MS),
      'A wrong clock on the log moved time by more than the allowed skew, and so expired handoffs early',
    );
  }
}
