// What the vault costs: throughput with it against that without, and memory while many readers download one file.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_ATTACHMENT_BYTES } from '../schemas/limits.ts';
import { Passdown } from '../sdk/index.ts';
import type { Field, Measured } from './contenders.ts';
import type { Installation } from './installation.ts';
import { IN_FLIGHT, median, runName } from './load.ts';
import { peakMb } from './usage.ts';
import { requestOf } from './work.ts';

const PLANS = {
  full: { warmUp: 10_000, rounds: 11, busy: 4000, readers: [1, 20, 80] },
  quick: { warmUp: 3000, rounds: 5, busy: 1000, readers: [1, 20] },
};
/** Long enough for a server that did not wait for its readers to read the whole file for each. */
const STALL_MS = 2000;

export interface VaultCosts {
  throughput: {
    back_end: string;
    trips_per_second_without: number;
    trips_per_second_with: number;
    /** The median of the rounds' own ratios. */
    ratio: number;
    /** Of Passdown's process alone. */
    cpu_ms_without: number;
    cpu_ms_with: number;
  }[];
  downloads: { back_end: string; readers: number; sent_mb: number; services_peak_mb: number }[];
}

/** Every reader opens the file, takes nothing for a while, and then reads it to its end. */
async function download(installation: Installation, id: string, readers: number): Promise<number> {
  const headers = { authorization: `Bearer ${installation.token({ kind: 'agent', id: 'triage' })}` };
  const open = async (): Promise<IncomingMessage> =>
    (
      await once(get(`${installation.url}/v1/attachments/${id}`, { headers, agent: false }), 'response')
    )[0] as IncomingMessage;
  const responses = await Promise.all(Array.from({ length: readers }, open));
  await sleep(STALL_MS);
  let bytes = 0;
  await Promise.all(
    responses.map((response) =>
      once(
        response.on('data', ({ length }: Buffer) => (bytes += length)),
        'end',
      ),
    ),
  );
  if (bytes !== readers * MAX_ATTACHMENT_BYTES) throw new Error(`${readers} readers got ${bytes} bytes`);
  return bytes;
}

async function attach(installation: Installation): Promise<string> {
  const client = new Passdown({ url: installation.url, token: installation.token({ kind: 'agent', id: 'triage' }) });
  const request = requestOf(runName(), 0);
  const file = { task_id: request.task_id, name: 'statement.pdf', bytes: randomBytes(MAX_ATTACHMENT_BYTES) };
  const { attachment_id } = await client.upload(file);
  await client.request({ ...request, context: { ...request.context, attachments: [attachment_id] } });
  await client.close();
  return attachment_id;
}

export async function vaultCosts(
  field: Field,
  backEnds: readonly ('embedded' | 'kafka')[],
  quick: boolean,
  say: (step: string) => void,
): Promise<VaultCosts> {
  const plan = PLANS[quick ? 'quick' : 'full'];
  const costs: VaultCosts = { throughput: [], downloads: [] };
  for (const back_end of backEnds) {
    // In an installation of its own, so that its peak is not that of the load, and the load does not follow it.
    say(`${back_end}: downloads`);
    const installation = (await field.start(back_end, {}, true)).installation as Installation;
    const id = await attach(installation);
    for (const readers of plan.readers) {
      const sent_mb = (await download(installation, id, readers)) / 1e6;
      costs.downloads.push({ back_end, readers, sent_mb, services_peak_mb: peakMb(installation.pid) });
    }
    await field.stop();
    say(`${back_end}: throughput`);
    const [plain, sealed] = [await field.start(back_end), await field.start(back_end, {}, true)];
    const both = async (ms: number): Promise<[Measured, Measured]> => [
      await plain.measure({ inFlight: IN_FLIGHT, ms }),
      await sealed.measure({ inFlight: IN_FLIGHT, ms }),
    ];
    await both(plan.warmUp);
    const rounds: [Measured, Measured][] = [];
    for (let round = 0; round < plan.rounds; round++) rounds.push(await both(plan.busy));
    const middle = (figure: (without: Measured, withVault: Measured) => number | undefined): number =>
      median(rounds.map((round) => figure(...round) ?? NaN));
    costs.throughput.push({
      back_end,
      trips_per_second_without: middle((without) => without.per_second),
      trips_per_second_with: middle((_, withVault) => withVault.per_second),
      ratio: middle((without, withVault) => withVault.per_second / without.per_second),
      cpu_ms_without: middle((without) => without.cpu_ms_per_trip.services),
      cpu_ms_with: middle((_, withVault) => withVault.cpu_ms_per_trip.services),
    });
    await field.stop();
  }
  return costs;
}
