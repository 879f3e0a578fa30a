// The contenders take turns at each load, three times, so that a slow spell of the machine falls on all of them.
import { NAMES, type Contender, type Field, type Measured, type Name } from './contenders.ts';
import { IN_FLIGHT, median } from './load.ts';
import { peakMb, sum } from './usage.ts';

const ROUNDS = 3;
const FIXED_RATE = 200;
/** In milliseconds. The broker's compiler needs the longest warm-up, and gets it from both of its contenders. */
const PLANS = {
  full: { warmUp: 10_000, busy: 5000, single: 2000, fixed: 2000 },
  quick: { warmUp: 2000, busy: 900, single: 300, fixed: 200 },
};

type Round = Record<'busy' | 'single' | 'fixed', Measured>;
type Latency = Pick<Measured, 'p50_ms' | 'p99_ms'>;
type Ratios = Record<'embedded' | 'kafka', number>;

export interface Figures {
  trips_per_second: number;
  trips_per_second_by_round: number[];
  one_in_flight: Latency;
  fixed_rate: Latency;
  cpu_ms_per_trip: number;
  cpu_ms_per_trip_by_process: Record<string, number>;
  peak_mb_by_process: Record<string, number>;
}

export interface Comparison {
  throughput_vs_bullmq: Ratios;
  p50_vs_bullmq: Ratios;
  in_flight: number;
  fixed_rate_per_second: number;
  contenders: Record<Name, Figures>;
  note: string;
}

/** Each figure is the median of the rounds. */
function figuresOf(contender: Contender, rounds: Round[]): Figures {
  const latency = (load: keyof Round): Latency => ({
    p50_ms: median(rounds.map((round) => round[load].p50_ms)),
    p99_ms: median(rounds.map((round) => round[load].p99_ms)),
  });
  const byProcess = (figure: (role: string, pid: number) => number): Record<string, number> =>
    Object.fromEntries(Object.entries(contender.pids()).map(([role, pid]) => [role, figure(role, pid)]));
  const rates = rounds.map(({ busy }) => busy.per_second);
  return {
    trips_per_second: median(rates),
    trips_per_second_by_round: rates,
    one_in_flight: latency('single'),
    fixed_rate: latency('fixed'),
    cpu_ms_per_trip: median(rounds.map(({ busy }) => sum(Object.values(busy.cpu_ms_per_trip)))),
    cpu_ms_per_trip_by_process: byProcess((role) =>
      median(rounds.map(({ busy }) => busy.cpu_ms_per_trip[role] ?? NaN)),
    ),
    peak_mb_by_process: byProcess((_role, pid) => peakMb(pid)),
  };
}

export async function compare(field: Field, quick: boolean, say: (step: string) => void): Promise<Comparison> {
  const plan = PLANS[quick ? 'quick' : 'full'];
  say('starting the servers');
  const entries = await field.startAll(NAMES);
  say('warming up');
  for (const [, { measure }] of entries) await measure({ inFlight: IN_FLIGHT, ms: plan.warmUp });
  const rounds = new Map(NAMES.map((name) => [name, [] as Round[]]));
  for (let round = 1; round <= ROUNDS; round++) {
    say(`round ${round} of ${ROUNDS}`);
    for (const [name, { measure }] of entries) {
      rounds.get(name)?.push({
        busy: await measure({ inFlight: IN_FLIGHT, ms: plan.busy }),
        fixed: await measure({ perSecond: FIXED_RATE, ms: plan.fixed }),
        single: await measure({ inFlight: 1, ms: plan.single }),
      });
    }
  }
  const contenders = Object.fromEntries(
    entries.map(([name, contender]) => [name, figuresOf(contender, rounds.get(name) ?? [])]),
  ) as Record<Name, Figures>;
  const against = (figure: (figures: Figures) => number): Ratios => ({
    embedded: figure(contenders.embedded) / figure(contenders.bullmq),
    kafka: figure(contenders.kafka) / figure(contenders.bullmq),
  });
  return {
    throughput_vs_bullmq: against(({ trips_per_second }) => trips_per_second),
    p50_vs_bullmq: against(({ one_in_flight }) => one_in_flight.p50_ms),
    in_flight: IN_FLIGHT,
    fixed_rate_per_second: FIXED_RATE,
    contenders,
    note: 'Embedded Passdown and BullMQ sync to the disk before they acknowledge. The one Kafka broker does not.',
  };
}
