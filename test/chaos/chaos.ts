// One chaos run: load, faults, and then the judgement.
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { untilInSync } from '../servers/leaders.ts';
import { startStack, type Stack } from '../servers/stack.ts';
import { clockFaults, makeClocksSteppable } from './clocks.ts';
import { clusterFaults, embeddedFaults, type Faults, type Scene } from './faults.ts';
import { Fleet, SERVICES } from './fleet.ts';
import { judge, readExport } from './judge.ts';
import { Load, POLICY } from './load.ts';
import { Network } from './network.ts';
import { startPhone } from './phone.ts';
import { readBack, strayContents, vaultFaults } from './vault.ts';

/** With nothing broken, this long with no handoff ending is a failure. */
const PATIENCE_MS = 300_000;
/** For work to flow on every partition: after each healing, and after a router is killed. */
export const TARGET_MS = 15_000;
const CALM_MS = 1000;

export interface ChaosOptions {
  mode: 'cluster' | 'embedded';
  /** Turns the vault on, and adds its faults, erasures and holds. */
  vault?: boolean;
  /** At least this many: the load goes on through every fault. */
  handoffs: number;
  faults: number;
  perSecond: number;
  /** Fixes the order of the faults and their victims. Real processes keep their own time. */
  seed: number;
  /** The names of the faults to draw from. All by default. */
  only?: string[];
  say?(line: string): void;
  /** Ends the run after the fault that is under way. */
  signal?: AbortSignal;
}

function picker(seed: number): (count: number) => number {
  let drawn = 0;
  return (count) => createHash('sha256').update(`${seed}/${drawn++}`).digest().readUInt32BE() % count;
}

/** Deals every fault once before any comes again. */
function* deal(names: string[], pick: (count: number) => number): Generator<string> {
  for (;;) for (const deck = [...names]; deck.length > 0;) yield deck.splice(pick(deck.length), 1)[0];
}

/** Waits for as long as handoffs keep ending. */
async function until(done: () => boolean, load: Load, { signal }: ChaosOptions): Promise<boolean> {
  for (let seen = -1, giveUp = 0; !done(); await sleep(50, undefined, { signal })) {
    if (seen < load.ended) [seen, giveUp] = [load.ended, Date.now() + PATIENCE_MS];
    if (Date.now() > giveUp) return false;
  }
  return true;
}

/** Resolves with each fault, and how long after its healing work flowed on every partition. */
async function inject(
  faults: Faults,
  { fleet, pick }: Scene,
  load: Load,
  stack: Stack | undefined,
  options: ChaosOptions,
) {
  const { only = Object.keys(faults), say } = options;
  const unknown = only.find((name) => !faults[name]);
  if (unknown) throw new Error(`There is no fault "${unknown}". There are: ${Object.keys(faults).join(', ')}`);
  const done: { fault: string; flowed_after_ms: number }[] = [];
  const flowing = async (reached: () => boolean): Promise<void> => {
    if (!(await until(reached, load, options))) throw new Error(`Work stopped after ${done.length} faults`);
  };
  const probe = async (after: string): Promise<number[]> => {
    const giveUp = Date.now() + PATIENCE_MS;
    let ways: number[] | undefined;
    void load.probe().then((times) => (ways = times));
    await flowing(() => ways !== undefined || Date.now() > giveUp);
    if (!ways) throw new Error(`Work did not flow on every partition after ${after}`);
    return ways;
  };
  // Clients first connect and join their groups, and schemas are registered. None of that is a healing.
  await probe('the start');
  say?.(`With no fault, work flows in ${Math.max(...(await probe('the start')))} ms`);
  for (const fault of deal(only, pick)) {
    await sleep(CALM_MS, undefined, { signal: options.signal });
    // The faults are spread evenly over the handoffs.
    await flowing(() => load.stories.size >= (options.handoffs * done.length) / options.faults);
    if (done.length === options.faults) return done;
    const began = Date.now();
    await faults[fault]();
    const mended = Date.now();
    const ways = await probe(`"${fault}"`);
    const flowed_after_ms = Math.max(...ways);
    if (flowed_after_ms > TARGET_MS) say?.(`Mended at ${new Date(mended).toISOString()}\n${fleet.logs()}`);
    await fleet.ready();
    // A second broker must not fail while the first is catching up: three replicas promise to outlive one.
    if (stack && fault.includes('broker')) await untilInSync(stack.kafka.brokers);
    done.push({ fault, flowed_after_ms });
    const times = `${mended - began} ms, and work flowed ${flowed_after_ms} ms later (${ways.join(', ')})`;
    say?.(`${done.length}. ${fault}: ${times}; ${load.ended} ended, ${load.open} open`);
  }
}

/** Exports from each ledger, and runs the shipped verifier and replay. A later export must extend the earlier one. */
async function audit(fleet: Fleet) {
  const folders = [];
  let records = 0;
  const urls = fleet.urlsOf('ledger');
  const { key } = await fleet.cli(['ledger', 'key'], { PASSDOWN_URL: urls[0] });
  for (const PASSDOWN_URL of urls) {
    const out = join(fleet.folder, `export-${folders.length}`);
    await fleet.until200(`${PASSDOWN_URL}/v1/ledger/checkpoints`); // A ledger that is behind answers 503.
    ({ records } = await fleet.cli(['ledger', 'export', '--out', out], { PASSDOWN_URL }));
    folders.unshift(out);
  }
  const [newest, older] = folders;
  const failures = [];
  const failed = ({ message }: Error) => (failures.push(message), {});
  const [tasks, { decisions, different }] = await Promise.all([
    readExport(newest),
    fleet.cli(['replay', '--from', newest]).catch(failed),
    fleet.cli(['ledger', 'verify', newest, '--key', key, ...(older ? ['--since', older] : [])]).catch(failed),
  ]);
  return { tasks, failures, ledger: { records, decisions, different } };
}

/** Rejects if the run could not be finished. */
export async function chaos(options: ChaosOptions) {
  const began = Date.now();
  // Proxies and stepped clocks cost time, so a run that draws no such fault has none.
  const draws = (verb: string): boolean => options.only?.some((fault) => fault.startsWith(verb)) ?? true;
  const network = new Network();
  const peerPortOf = draws('cut') ? network.peerPortOf : undefined;
  const stack = options.mode === 'cluster' ? await startStack({ brokers: 3, peerPortOf }) : undefined;
  const names = stack ? SERVICES.flatMap((service) => [`${service}1`, `${service}2`]) : ['all'];
  const fleet = await Fleet.plan(names, options.vault ? `${POLICY}vault: {}\n` : POLICY);
  Object.assign(fleet.env, stack?.env);
  if (draws('cut')) await network.interpose(fleet, stack, options.vault);
  if (draws('step')) makeClocksSteppable(fleet);
  const phone = await startPhone(fleet);
  const load = new Load(fleet, options.vault);
  try {
    await fleet.start(...names);
    await fleet.ready();
    await phone.consent(load.callers);
    load.start(options.perSecond);
    const [failovers_ms, rebuilds] = [[], []];
    const scene: Scene = {
      fleet,
      callers: load.callers,
      pick: picker(options.seed),
      onFailover: (ms) => failovers_ms.push(ms),
      onRebuilt: (ms) => rebuilds.push({ handoffs: load.stories.size, ms }),
    };
    const kinds = {
      ...(stack ? clusterFaults(scene, stack) : embeddedFaults(scene)),
      ...(stack && options.vault && vaultFaults(scene, stack.postgres)),
      ...network.faults(scene, stack !== undefined),
      ...clockFaults(scene, stack !== undefined),
    };
    const faults = await inject(kinds, scene, load, stack, options);
    load.startNoMore();
    // What is still open after this is for the judge to name.
    await until(() => load.open === 0, load, options);
    const stories = [...load.stories.values()];
    if (options.vault) await readBack(load.callers, stories);
    await load.stop();
    const unsearched = ({ message }: Error): string[] => [`The search for stray contents failed: ${message}`];
    const strays = options.vault ? await strayContents(fleet, stack?.postgres).catch(unsearched) : [];
    options.say?.('Checking the ledger');
    const { tasks, failures, ledger } = await audit(fleet);
    const lateMs = [...tasks.values()].flatMap((task) => task.lateMs).sort((a, b) => a - b);
    const problems = [...failures, ...strays, ...fleet.crashes, ...load.errors, ...judge({ ...load, ...phone }, tasks)];
    if (problems.length > 0) options.say?.(fleet.logs());
    return {
      seed: options.seed,
      seconds: Math.round((Date.now() - began) / 1000),
      handoffs: load.stories.size,
      faults,
      failovers_ms,
      rebuilds,
      deadlines: { fired: lateMs.length, median_late_ms: lateMs[lateMs.length >> 1], most_late_ms: lateMs.at(-1) },
      erased: stories.filter(({ custody }) => custody?.erasure === 'acknowledged').length,
      held: stories.filter(({ custody }) => custody?.held).length,
      calls: stories.filter(({ kind, request_id }) => kind === 'call' && phone.callsAbout(request_id)).length,
      ledger,
      problems,
    };
  } catch (error) {
    throw new Error([`Seed ${options.seed}: ${error.message}`, ...fleet.crashes, fleet.logs()].join('\n'), {
      cause: error,
    });
  } finally {
    await load.stop();
    await fleet.stop();
    phone.stop();
    await stack?.stop();
    await network.stop();
  }
}
