// One end of a trip, as a child process: `agent.ts passdown|bullmq|floor submitter|worker|relay`.
import { drive, IN_FLIGHT, type Load } from './load.ts';
import type { Sides } from './sides/side.ts';

const PATIENCE_MS = 60_000;

const [contender, role] = process.argv.slice(2);
const { sides, relay } = (await import(`./sides/${contender}.ts`)) as { sides: Sides; relay(): Promise<void> };

process.on('disconnect', () => process.exit());
if (role === 'relay') await relay();
else if (role === 'worker') await sides.worker(IN_FLIGHT);
else {
  const submitter = await sides.submitter();
  process.on('message', (load: Load) => {
    const stuck = setTimeout(() => {
      throw new Error(`A trip through ${contender} never came back`);
    }, load.ms + PATIENCE_MS);
    void drive(submitter, load).then((driven) => {
      clearTimeout(stuck);
      process.send?.(driven);
    });
  });
}
process.send?.('ready');
