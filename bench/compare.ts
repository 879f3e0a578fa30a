// The contenders take turns at each load, three times, so that a slow spell of the machine falls on all of them.
import type { BackEnd, Contender, Field, Measured, Name } from './contenders.ts';
import { IN_FLIGHT, median, type Load } from './load.ts';
import { peakMb, sum } from './usage.ts';

const ROUNDS = 3;
const FIXED_RATE = 200;
/** In milliseconds. The broker's compiler needs the longest warm-up, and gets it from all of its contenders. */
const PLANS = {
  full: { warmUp: 10_000, busy: 4000, single: 1500, fixed: 2000, checks: 1500, slow: 2000 },
  quick: { warmUp: 3000, busy: 1000, single: 300, fixed: 300, checks: 400, slow: 400 },
};

type Plan = (typeof PLANS)['full'];
type LoadName = 'busy' | 'fixed' | 'single' | 'checks' | 'singleCheck' | 'slow';
type Round = Partial<Record<LoadName, Measured>>;
type Latency = Pick<Measured, 'p50_ms' | 'p99_ms'>;
type ByBackEnd<T> = Partial<Record<BackEnd, T>>;

export interface Figures {
  trips_per_second: number;
  trips_per_second_by_round: number[];
  one_in_flight: Latency;
  fixed_rate: Latency;
  cpu_ms_per_trip: number;
  cpu_ms_per_trip_by_process: Record<string, number>;
  peak_mb_by_process: Record<string, number>;
  /** These two are Passdown's alone. */
  checks?: Latency & { per_second: number; cpu_ms: number };
  slow_worker?: Latency & { per_second: number };
}

export interface Comparison {
  vs_release: ByBackEnd<Record<string, number>>;
  throughput_vs_bullmq: ByBackEnd<number>;
  p50_vs_bullmq: ByBackEnd<number>;
  in_flight: number;
  fixed_rate_per_second: number;
  contenders: Record<string, Figures>;
  note: string;
}

export interface Terms {
  quick: boolean;
  /** The folder of the build to compare with. */
  release: string;
  /** Leaves out the other back end, BullMQ and the floor. */
  only?: BackEnd;
}

function loadsOf({ installation }: Contender, plan: Plan): [LoadName, Load][] {
  const own: [LoadName, Load][] = [
    ['checks', { inFlight: IN_FLIGHT, ms: plan.checks, work: 'check' }],
    ['singleCheck', { inFlight: 1, ms: plan.checks / 2, work: 'check' }],
    ['slow', { inFlight: IN_FLIGHT, ms: plan.slow, work: 'slow_trip' }],
  ];
  return [
    ['busy', { inFlight: IN_FLIGHT, ms: plan.busy }],
    ['fixed', { perSecond: FIXED_RATE, ms: plan.fixed }],
    ['single', { inFlight: 1, ms: plan.single }],
    ...(installation ? own : []),
  ];
}

/** Each figure is the median of the rounds. */
function figuresOf(contender: Contender, rounds: Round[]): Figures {
  const all = (load: LoadName): Measured[] => rounds.flatMap((round) => round[load] ?? []);
  const middle = (load: LoadName, figure: (measured: Measured) => number): number => median(all(load).map(figure));
  const latency = (load: LoadName): Latency => ({
    p50_ms: middle(load, ({ p50_ms }) => p50_ms),
    p99_ms: middle(load, ({ p99_ms }) => p99_ms),
  });
  const rate = (load: LoadName): number => middle(load, ({ per_second }) => per_second);
  const cpu = (load: LoadName): number => middle(load, ({ cpu_ms_per_trip }) => sum(Object.values(cpu_ms_per_trip)));
  const byProcess = (figure: (role: string, pid: number) => number): Record<string, number> =>
    Object.fromEntries(Object.entries(contender.pids()).map(([role, pid]) => [role, figure(role, pid)]));
  return {
    trips_per_second: rate('busy'),
    trips_per_second_by_round: all('busy').map(({ per_second }) => per_second),
    one_in_flight: latency('single'),
    fixed_rate: latency('fixed'),
    cpu_ms_per_trip: cpu('busy'),
    cpu_ms_per_trip_by_process: byProcess((role) =>
      middle('busy', ({ cpu_ms_per_trip }) => cpu_ms_per_trip[role] ?? NaN),
    ),
    peak_mb_by_process: byProcess((_role, pid) => peakMb(pid)),
    checks: contender.installation && { per_second: rate('checks'), cpu_ms: cpu('checks'), ...latency('singleCheck') },
    slow_worker: contender.installation && { per_second: rate('slow'), ...latency('slow') },
  };
}

const RATIOS = {
  trips_per_second: ({ trips_per_second }) => trips_per_second,
  cpu_per_trip: ({ cpu_ms_per_trip }) => cpu_ms_per_trip,
  p50: ({ one_in_flight }) => one_in_flight.p50_ms,
  p50_at_fixed_rate: ({ fixed_rate }) => fixed_rate.p50_ms,
  checks_per_second: ({ checks }) => checks?.per_second ?? NaN,
  check_p50: ({ checks }) => checks?.p50_ms ?? NaN,
} satisfies Record<string, (figures: Figures) => number>;

export async function compare(
  field: Field,
  { quick, release, only }: Terms,
  say: (step: string) => void,
): Promise<Comparison> {
  const plan = PLANS[quick ? 'quick' : 'full'];
  const backEnds: BackEnd[] = only ? [only] : ['embedded', 'kafka'];
  const others: Name[] = only ? [] : ['bullmq', 'floor'];
  const entries = [
    ...backEnds.flatMap((name) => [
      { label: name, name },
      { label: `released_${name}`, name, build: release },
    ]),
    ...others.map((name) => ({ label: name, name })),
  ];
  say('starting the servers');
  const started = (await field.startAll(entries)).map((contender) => ({ contender, rounds: [] as Round[] }));
  say('warming up');
  for (const { contender } of started) {
    if (contender.installation) await contender.measure({ inFlight: IN_FLIGHT, ms: plan.checks, work: 'check' });
    await contender.measure({ inFlight: IN_FLIGHT, ms: plan.warmUp });
  }
  for (let count = 1; count <= ROUNDS; count++) {
    say(`round ${count} of ${ROUNDS}`);
    for (const { contender, rounds } of started) {
      const round: Round = {};
      for (const [name, load] of loadsOf(contender, plan)) round[name] = await contender.measure(load);
      rounds.push(round);
    }
  }
  const contenders: Record<string, Figures> = Object.fromEntries(
    started.map(({ contender, rounds }, index) => [entries[index]?.label, figuresOf(contender, rounds)]),
  );
  const ratio = (name: string, other: string, figure: (figures: Figures) => number): number =>
    figure(contenders[name] as Figures) / figure(contenders[other] as Figures);
  const byBackEnd = <T>(value: (name: BackEnd) => T): ByBackEnd<T> =>
    Object.fromEntries(backEnds.map((name) => [name, value(name)]));
  return {
    vs_release: byBackEnd((name) =>
      Object.fromEntries(Object.entries(RATIOS).map(([key, figure]) => [key, ratio(name, `released_${name}`, figure)])),
    ),
    throughput_vs_bullmq: only ? {} : byBackEnd((name) => ratio(name, 'bullmq', RATIOS.trips_per_second)),
    p50_vs_bullmq: only ? {} : byBackEnd((name) => ratio(name, 'bullmq', RATIOS.p50)),
    in_flight: IN_FLIGHT,
    fixed_rate_per_second: FIXED_RATE,
    contenders,
    note: 'Embedded Passdown and BullMQ sync to the disk before they acknowledge. The one Kafka broker does not.',
  };
}
