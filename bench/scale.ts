// One installation, measured again and again as it fills up.
import { spawnSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Field } from './contenders.ts';
import { besideFlood, type Flood } from './flood.ts';
import { addHandoffs, fireDeadlines, type Deadlines } from './history.ts';
import { MAIN, type Installation } from './installation.ts';
import { IN_FLIGHT, median } from './load.ts';
import { clientOf } from './sides/passdown.ts';
import { storedBytes } from './sizes.ts';
import { cpuMs, peakMb } from './usage.ts';

const WARM_UP_MS = 10_000;
const BUSY_MS = 3000;
const IDLE_MS = 10_000;
const LEDGER_TRIES = 10;

interface Stage {
  open: number;
  /** When the stage began. */
  closed: number;
  /** From the end of the filling until the ledger held all of it. */
  ledger_catch_up_ms: number;
  trips_per_second: number;
  services_peak_mb: number;
  restart_ms: number;
}

export interface Scale {
  stages: Stage[];
  bytes_per_trip: Record<string, number>;
  deadlines: Deadlines;
  flood: Flood;
  idle_percent_of_a_core: number;
  help_vs_bare_node: number;
}

async function thrice(measure: () => Promise<number>): Promise<number> {
  return median([await measure(), await measure(), await measure()]);
}

/** From the start of the process until it is ready. */
async function restartMs(installation: Installation): Promise<number> {
  await installation.halt();
  const start = performance.now();
  await installation.start();
  return performance.now() - start;
}

async function idlePercent({ pid }: Installation): Promise<number> {
  await sleep(IDLE_MS / 2);
  const before = cpuMs(pid);
  await sleep(IDLE_MS);
  return (100 * (cpuMs(pid) - before)) / IDLE_MS;
}

function helpAgainstBareNode(): number {
  const timed = (...args: string[]): number => {
    const start = performance.now();
    if (spawnSync(process.execPath, args).status !== 0) throw new Error(`node ${args.join(' ')} failed`);
    return performance.now() - start;
  };
  return median(Array.from({ length: 15 }, () => timed(MAIN, '--help') / timed('-e', '')));
}

export async function scale(
  field: Field,
  name: 'embedded' | 'kafka',
  quick: boolean,
  say: (step: string) => void,
): Promise<Scale> {
  const contender = await field.start(name);
  const installation = contender.installation as Installation;
  const client = await clientOf('triage', installation.envOf('triage'));
  const held = { open: 0, closed: 0 };
  const busy = async (ms: number): Promise<number> => {
    const { trips, per_second } = await contender.measure({ inFlight: IN_FLIGHT, ms });
    held.closed += trips;
    return per_second;
  };
  const stage = async (which: 'open' | 'closed', count: number): Promise<Stage> => {
    say(`${count} ${which} handoffs`);
    await addHandoffs(client, which, count - held[which]);
    held[which] = Math.max(count, held[which]);
    const filled = performance.now();
    await installation.ledgerCaughtUp(LEDGER_TRIES);
    const ledger_catch_up_ms = performance.now() - filled;
    await busy(WARM_UP_MS / 2);
    const measured = { ...held, ledger_catch_up_ms, trips_per_second: await thrice(() => busy(BUSY_MS)) };
    const services_peak_mb = peakMb(installation.pid);
    const restart_ms = await thrice(() => restartMs(installation));
    return { ...measured, services_peak_mb, restart_ms };
  };
  try {
    await busy(WARM_UP_MS);
    const idle_percent_of_a_core = await idlePercent(installation);
    const sizes = Object.entries(await storedBytes(contender));
    const bytes_per_trip = Object.fromEntries(sizes.map(([part, bytes]) => [part, bytes / held.closed]));
    say('deadlines');
    const deadlines = await fireDeadlines(client);
    held.closed += deadlines.count;
    const stages = [await stage('open', 10_000), await stage('open', 100_000)];
    if (!quick) stages.push(await stage('closed', 100_000), await stage('closed', 1_000_000));
    say('a flood');
    await busy(WARM_UP_MS / 2);
    const flood = await besideFlood(contender, installation);
    return {
      stages,
      bytes_per_trip,
      deadlines,
      flood,
      idle_percent_of_a_core,
      help_vs_bare_node: helpAgainstBareNode(),
    };
  } finally {
    await client.close();
  }
}
