// What stays for ever after a trip and after a check, and how long the store takes to rebuild, against the release.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import type { BackEnd, Contender, Field } from './contenders.ts';
import type { Installation } from './installation.ts';
import { IN_FLIGHT, type Load } from './load.ts';
import { storedBytes } from './sizes.ts';
import { sum } from './usage.ts';

const STEPPED_CLOCK = new URL('../test/support/stepped-clock.js', import.meta.url).href;
/** Each stage begins this much later than the last by the services' clock, so the last one's replies have run out. */
const STEP_MS = 2 * 3_600_000;
const STAGES = 4;
/** For what is compacted a moment after it is written. */
const SETTLE_MS = 12_000;
const LONG_ENOUGH_MS = 1_800_000;

type Bytes = Record<string, number>;

interface Kept {
  trip: Bytes;
  check: Bytes;
  /** Beyond the time of a restart with the store in place. */
  rebuild_ms: number;
}

export interface Growth {
  count: number;
  kept: Record<string, Kept>;
  vs_release: Record<string, Record<'bytes_per_trip' | 'bytes_per_check' | 'rebuild_speed', number>>;
  /** After each tenth of a long run of checks, with the clock left alone. */
  redis_mb_by_checks?: Record<number, number>;
}

const loadOf = (work: Load['work'], maxTrips: number): Load => ({
  inFlight: IN_FLIGHT,
  ms: LONG_ENOUGH_MS,
  maxTrips,
  work,
});

/** Agents' topics are kept for days only. */
const forEver = ({ agent_topics, ...parts }: Bytes): number => sum(Object.values(parts));

async function emptyStore({ data, env }: Installation): Promise<void> {
  if (!env.PASSDOWN_REDIS_URL) {
    for (const suffix of ['', '-wal', '-shm']) rmSync(join(data, `store.db${suffix}`), { force: true });
    return;
  }
  const redis = new Redis(env.PASSDOWN_REDIS_URL);
  await redis.flushall().finally(() => redis.disconnect());
}

async function keptBy(field: Field, name: BackEnd, count: number, build?: string): Promise<Kept> {
  const stepFile = join(field.folder(), 'step');
  const setStage = (stage: number): void => writeFileSync(stepFile, String((stage - STAGES) * STEP_MS));
  const env = { NODE_OPTIONS: `--import ${STEPPED_CLOCK}`, CLOCK_STEP_FILE: stepFile };
  let stages = 0;
  setStage(stages);
  const contender = await field.start(name, env, false, build);
  const installation = contender.installation as Installation;
  const startMs = async (): Promise<number> => {
    const start = performance.now();
    await installation.start(env);
    return performance.now() - start;
  };
  const stage = async (work: Load['work']): Promise<Bytes & { restart_ms: number }> => {
    setStage(++stages);
    await contender.measure(loadOf(work, count));
    await sleep(SETTLE_MS);
    await installation.halt();
    return { ...(await storedBytes(contender)), restart_ms: await startMs() };
  };
  // The difference between two like stages leaves out what is there only for a while, and what is there only once.
  const twoStages = async (work: Load['work']): Promise<[Bytes, number]> => {
    const [before, { restart_ms, ...after }] = [await stage(work), await stage(work)];
    const grown = Object.entries(after).map(([part, bytes]) => [part, (bytes - Number(before[part])) / count]);
    return [Object.fromEntries(grown), restart_ms];
  };
  const [trip, restartMs] = await twoStages('trip');
  await installation.halt();
  await emptyStore(installation);
  const rebuild_ms = (await startMs()) - restartMs;
  const [check] = await twoStages('check');
  return { trip, check, rebuild_ms };
}

async function redisByChecks(contender: Contender, checks: number): Promise<Record<number, number>> {
  const sizes: Record<number, number> = {};
  for (let tenth = 1; tenth <= 10; tenth++) {
    await contender.measure(loadOf('check', checks / 10));
    sizes[(tenth * checks) / 10] = Number((await storedBytes(contender)).redis) / 1e6;
  }
  return sizes;
}

export async function growth(
  field: Field,
  { backEnds, quick, release }: { backEnds: BackEnd[]; quick: boolean; release: string },
  say: (step: string) => void,
): Promise<Growth> {
  const figures: Growth = { count: quick ? 4000 : 15_000, kept: {}, vs_release: {} };
  for (const name of backEnds) {
    say(name);
    const own = (figures.kept[name] = await keptBy(field, name, figures.count));
    say(`the release, ${name}`);
    const old = (figures.kept[`released_${name}`] = await keptBy(field, name, figures.count, release));
    figures.vs_release[name] = {
      bytes_per_trip: forEver(own.trip) / forEver(old.trip),
      bytes_per_check: forEver(own.check) / forEver(old.check),
      rebuild_speed: old.rebuild_ms / own.rebuild_ms,
    };
    await field.stop();
  }
  if (quick || !backEnds.includes('kafka')) return figures;
  say('a million checks');
  return { ...figures, redis_mb_by_checks: await redisByChecks(await field.start('kafka'), 1_000_000) };
}
