import { ensure, endingOf, ENDINGS } from '../evidence.ts';
import { deadlineOf, follow } from './one-answer.ts';

/** After the last fault: a pause, a restart, a rebalance and a rebuild may still be under way, on a clock that is behind. */
const RECOVERY_MS = 10_000;
/** With no fault: a router's clock that is behind, and one look at the index. */
const LATE_MS = 3500;
const MAX_SKEW_MS = 30_000;
/** A lead that the fastest clock allowed lasts, also when the latest stamp is the slowest one's. */
const PROCESS_SPREAD_MS = 4000;

export const latestMsFor = (due, faultsEndedMs) => Math.max(Date.parse(due) + LATE_MS, faultsEndedMs + RECOVERY_MS);

function everyStepGetsTime(id, history, { excused }) {
  let beganAt;
  for (const event of history) {
    const { type, at, data } = event;
    if (type === 'hop.added') beganAt = at;
    if (type !== 'step.ended' || data.why !== 'deadline' || excused.has(event)) continue;
    ensure(at > beganAt, `A step of ${id} began and ended by its deadline in one instant`);
  }
}

/** A report timeout fires on time. From version 2, it fires only if it fell due within its step. */
function reportTimeouts(id, history, { faultsEndedMs, logClockLeapt }) {
  const reportBy = new Map();
  let stepDeadline;
  for (const { type, at, data, rules_version } of history) {
    for (const due of logClockLeapt ? [] : reportBy.values()) {
      ensure(Date.parse(at) <= latestMsFor(due, faultsEndedMs), `The report timeout ${due} of ${id} was late`);
    }
    if (type === 'attempt.ended' && data.detail === 'no_report') {
      const due = reportBy.get(data.attempt);
      ensure(at >= due, `A report timeout of ${id} fired early`);
      const inOrder = rules_version === 1 || stepDeadline === undefined || due <= stepDeadline;
      ensure(inOrder, `A report timeout of ${id} fired ahead of an earlier deadline of its step`);
    }
    if (type === 'hop.added') stepDeadline = data.step_deadline;
    if (type === 'hop.added') reportBy.clear();
    if (['attempt.ended', 'attempt.released', 'attempt.postponed'].includes(type)) reportBy.delete(data.attempt);
    if (type === 'attempt.granted' || (type === 'attempt.progressed' && reportBy.has(data.attempt))) {
      reportBy.set(data.attempt, data.report_by);
    }
    if (ENDINGS.includes(type)) return;
  }
}

function firedOnTime(id, history, { faultsEndedMs, excused }) {
  let holding;
  for (const event of history) {
    const { type, at, data } = event;
    const timed =
      type === 'handoff.expired' || type === 'lease.lapsed' || (type === 'step.ended' && data.why === 'deadline');
    if (holding?.expires_at) {
      const due = deadlineOf(holding);
      if (timed && !excused.has(event)) ensure(at >= due, `${type} of ${id} came before its deadline`);
      const latestMs = latestMsFor(due, faultsEndedMs);
      ensure(Date.parse(at) <= latestMs, `The deadline ${due} of ${id} had not fired by ${at}`);
    }
    holding = follow(holding, event);
  }
}

export function noDeadlineForgotten(evidence) {
  const { histories, partitions } = evidence;
  for (const [id, history] of histories) {
    ensure(endingOf(history), `${id} is still open, long after its expiry`);
    everyStepGetsTime(id, history, evidence);
    reportTimeouts(id, history, evidence);
    if (!evidence.logClockLeapt) firedOnTime(id, history, evidence);
  }
  // After a step back, the log goes on from the furthest that the clocks had come.
  const latestMs = evidence.latestWallMs + PROCESS_SPREAD_MS;
  for (const { decisions } of partitions) {
    decisions.forEach(({ time }, index) => ensure(time >= (decisions[index - 1]?.time ?? ''), 'Time went back'));
    ensure(
      decisions.every(({ time }) => Date.parse(time) <= latestMs + MAX_SKEW_MS),
      'A wrong clock on the log moved time by more than the allowed skew, and so expired handoffs early',
    );
  }
}
