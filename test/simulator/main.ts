// npm run simulate -- [--seeds N] [--from N] | --seed N
import { parseArgs } from 'node:util';
import { describeFailure, simulate } from './simulate.ts';
import { Tally } from './tally.ts';

const { values } = parseArgs({
  options: {
    seeds: { type: 'string', default: '50000' },
    from: { type: 'string', default: '1' },
    seed: { type: 'string' },
  },
});
const [from, count] =
  values.seed === undefined ? [Number(values.from), Number(values.seeds)] : [Number(values.seed), 1];
if (!Number.isInteger(from) || !Number.isInteger(count) || count < 1) {
  console.error('--seed, --seeds and --from take whole numbers, and --seeds at least 1');
  process.exit(2);
}
const print = values.seed === undefined ? undefined : console.log;
// Every injected fault is an error, and their stacks would cost more than the rest of the run.
if (!print) Error.stackTraceLimit = 0;

const tally = new Tally();
let [done, failed] = [0, 0];
const progress = () => {
  const { user, system } = process.cpuUsage();
  return `${done} seeds from ${from}, ${failed} failed, ${((user + system) / 1000 / done).toFixed(1)} ms of CPU each`;
};
while (done < count && failed < 10) {
  const result = await simulate(from + done++, print);
  tally.add(result);
  if (result.broken.length > 0) console.log(describeFailure(result));
  if (result.broken.length > 0) failed++;
  if (done % 1000 === 0) console.log(progress());
}
console.log(`${tally}\n${progress()}`);
process.exitCode = failed > 0 ? 1 : 0;
