// `npm run bench`. docs/performance.md has the method.
import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { Command, Option } from 'commander';
import { releasedBuild } from '../test/servers/release.ts';
import { compare, type Comparison } from './compare.ts';
import { inField, type BackEnd, type Field } from './contenders.ts';
import { growth, type Growth } from './growth.ts';
import { large, type LargeRow } from './large.ts';
import { policyCosts, type PolicyCosts } from './policy.ts';
import { scale, type Scale } from './scale.ts';
import { soak, type Soak } from './soak.ts';
import { sum } from './usage.ts';
import { vaultCosts, type VaultCosts } from './vault.ts';

interface Options {
  quick?: boolean;
  json?: boolean;
  policy?: boolean;
  growth?: boolean;
  against?: string;
  only?: BackEnd;
  scale?: 'embedded' | 'kafka';
  soak?: BackEnd;
  large?: 'embedded' | 'kafka' | 'both';
  vault?: 'embedded' | 'kafka' | 'both';
  count: string;
}

const options = new Command('npm run bench --')
  .description('Measures a round trip through Passdown, its last release, BullMQ and bare Kafka')
  .option('--quick', 'shorter runs, and with --scale no million closed handoffs')
  .option('--json', 'print one JSON value')
  .option('--against <folder>', 'compare with this built checkout, in place of the last release')
  .addOption(
    new Option('--only <back-end>', 'leave out the other one, BullMQ and bare Kafka').choices(['embedded', 'kafka']),
  )
  .option('--growth', 'measure the bytes that stay and a rebuild of the store, against the last release')
  .option('--policy', 'measure a policy of 500 agents and one of 50 (with --quick, 100 and 10)')
  .addOption(
    new Option('--scale <back-end>', 'fill one Passdown up, in place of the comparison').choices(['embedded', 'kafka']),
  )
  .addOption(
    new Option('--soak <back-end>', 'make a million trips (with --quick, 20,000)').choices(['embedded', 'kafka']),
  )
  .addOption(
    new Option('--large [back-end]', 'send handoffs of 3.9 MiB, in place of the comparison')
      .choices(['embedded', 'kafka', 'both'])
      .preset('both')
      .conflicts('scale'),
  )
  .addOption(
    new Option('--vault [back-end]', 'measure throughput with the vault and without, and the memory of downloads')
      .choices(['embedded', 'kafka', 'both'])
      .preset('both')
      .conflicts(['scale', 'large']),
  )
  .option('--count <n>', 'how many large handoffs of each shape', '100')
  .parse()
  .opts<Options>();

const rounded = (_key: string, value: unknown): unknown =>
  typeof value === 'number' ? (value >= 100 ? Math.round(value) : Number(value.toPrecision(3))) : value;

/** Three significant digits, which is more than the noise allows. */
function tidy<T>(figures: T): T {
  return JSON.parse(JSON.stringify(figures, rounded)) as T;
}

function printComparison({ contenders, fixed_rate_per_second: rate, ...rest }: Comparison): void {
  const rows = Object.entries(contenders).map(([name, { one_in_flight, fixed_rate, ...figures }]) => [
    name,
    {
      'trips/s': figures.trips_per_second,
      'p50 ms': one_in_flight.p50_ms,
      'p99 ms': one_in_flight.p99_ms,
      [`p50 at ${rate}/s`]: fixed_rate.p50_ms,
      [`p99 at ${rate}/s`]: fixed_rate.p99_ms,
      'CPU ms a trip': figures.cpu_ms_per_trip,
      'peak MB': sum(Object.values(figures.peak_mb_by_process)),
    },
  ]);
  console.table(tidy(Object.fromEntries(rows)));
  const own = Object.entries(contenders).filter(([, { checks }]) => checks);
  const more = own.map(([name, { checks, slow_worker, cpu_ms_per_trip_by_process }]) => [
    name,
    {
      'checks/s': checks?.per_second,
      'check p50 ms': checks?.p50_ms,
      'CPU ms a check': checks?.cpu_ms,
      'slow trips/s': slow_worker?.per_second,
      'slow p50 ms': slow_worker?.p50_ms,
      ...cpu_ms_per_trip_by_process,
    },
  ]);
  console.table(tidy(Object.fromEntries(more)));
  console.log('Against the release:');
  console.table(tidy(rest.vs_release));
  if (!options.only)
    console.table(
      tidy({ 'throughput against BullMQ': rest.throughput_vs_bullmq, 'p50 against BullMQ': rest.p50_vs_bullmq }),
    );
  console.log(rest.note);
}

function printGrowth({ kept, vs_release, ...rest }: Growth): void {
  console.dir(tidy({ ...kept, ...rest }), { depth: null });
  console.table(tidy(vs_release));
}

function printScale({ stages, ...rest }: Scale): void {
  console.table(tidy(stages));
  console.log(tidy(rest));
}

function printSoak({ parts }: Soak): void {
  console.table(tidy(parts));
}

function printPolicyCosts({ by_agents, ...ratios }: PolicyCosts): void {
  console.table(tidy(by_agents));
  console.log(tidy(ratios));
}

const say = (step: string): void => console.error(`${Math.round(process.uptime())} s: ${step}`);
const machine = { cpu: cpus()[0]?.model, cores: cpus().length, node: process.version };

async function report<T extends object>(
  measure: (field: Field) => Promise<T>,
  print: (figures: T) => void,
): Promise<void> {
  const figures = await inField(measure);
  if (options.json) console.log(JSON.stringify(tidy({ ...figures, machine })));
  else print(figures);
}

function printLarge({ rows }: { rows: LargeRow[] }): void {
  console.table(tidy(rows.map(({ others, ...figures }) => figures)));
  for (const { back_end, shape, others } of rows)
    for (const [end, count] of Object.entries(others))
      console.log(`${back_end}, ${shape}: ${count} ended with "${end}"`);
}

function printVaultCosts({ throughput, downloads }: VaultCosts): void {
  console.table(tidy(throughput));
  console.table(tidy(downloads));
}

const backEndsOf = (choice: 'embedded' | 'kafka' | 'both'): ('embedded' | 'kafka')[] =>
  choice === 'both' ? ['embedded', 'kafka'] : [choice];

const [quick, count] = [options.quick === true, Number(options.count)];
if (!Number.isInteger(count) || count < 1) throw new Error('--count must be a whole number of at least 1');
const { scale: scaled, soak: soaked, large: backEnd, vault } = options;
if (backEnd) await report((field) => large(field, backEndsOf(backEnd), count, say), printLarge);
else if (vault) await report((field) => vaultCosts(field, backEndsOf(vault), quick, say), printVaultCosts);
else if (options.policy) await report((field) => policyCosts(field, quick ? 100 : 500, say), printPolicyCosts);
else if (scaled) await report((field) => scale(field, scaled, quick, say), printScale);
else if (soaked) await report((field) => soak(field, soaked, quick ? 20_000 : 1_000_000, say), printSoak);
else {
  const { against, only } = options;
  const release = against ? resolve(against) : (await releasedBuild()).root;
  const backEnds = backEndsOf(only ?? 'both');
  if (options.growth) await report((field) => growth(field, { backEnds, quick, release }, say), printGrowth);
  else await report((field) => compare(field, { quick, release, only }, say), printComparison);
}
