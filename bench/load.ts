// The ways of driving a contender. They run in the submitter's process.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Submitter } from './sides/side.ts';
import { ANSWER, checkOf, requestOf, SLOW } from './work.ts';

export const IN_FLIGHT = 200;

/** A check counts as a trip in the figures. */
type Work = 'trip' | 'slow_trip' | 'check';

/** Either a number of trips is kept in flight, or trips start at a fixed rate. It ends at the first limit. */
export type Load = ({ inFlight: number } | { perSecond: number }) & { ms: number; maxTrips?: number; work?: Work };

export interface Driven {
  trips: number;
  p50_ms: number;
  p99_ms: number;
  longest_ms: number;
}

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

export const median = (values: readonly number[]): number => quantile(values, 0.5);

/** Letters only, so that no id can look like a card or a phone number to the screen. */
export function runName(): string {
  return String.fromCharCode(...randomBytes(8).map((byte) => 97 + (byte % 26)));
}

async function perform({ trip, check }: Submitter, work: Work, run: string, n: number): Promise<void> {
  if (work === 'check') {
    if (!(await check?.(checkOf(run, n)))) throw new Error('A check did not let the agent go on');
    return;
  }
  const request = requestOf(run, n);
  if (work === 'slow_trip') request.task_id += SLOW.suffix;
  const choice = await trip(request);
  if (choice !== ANSWER.choice) throw new Error(`A trip came back with ${choice}`);
}

export async function drive(
  submitter: Submitter,
  { ms, maxTrips = Infinity, work = 'trip', ...pace }: Load,
): Promise<Driven> {
  const run = runName();
  const latencies: number[] = [];
  const start = performance.now();
  let started = 0;
  const one = async (since: number): Promise<void> => {
    await perform(submitter, work, run, started++);
    latencies.push(performance.now() - since);
  };
  if ('inFlight' in pace) {
    const lane = async (): Promise<void> => {
      while (performance.now() < start + ms && started < maxTrips) await one(performance.now());
    };
    await Promise.all(Array.from({ length: pace.inFlight }, lane));
  } else {
    const trips: Promise<void>[] = [];
    for (let due = start; due < start + ms && started < maxTrips; due += 1000 / pace.perSecond) {
      if (due > performance.now()) await sleep(due - performance.now());
      // Timed from when it was due, so that a stall counts against every trip that it held up.
      trips.push(one(Math.min(due, performance.now())));
    }
    await Promise.all(trips);
  }
  const at = (share: number): number => quantile(latencies, share);
  return { trips: latencies.length, p50_ms: at(0.5), p99_ms: at(0.99), longest_ms: at(1) };
}
