// What a quiet agent feels while another sends far more than the router can decide.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Contender } from './contenders.ts';
import type { Installation } from './installation.ts';
import { median, runName } from './load.ts';
import { clientOf } from './sides/passdown.ts';
import { peakMb } from './usage.ts';
import { requestOf } from './work.ts';

const FLOOD = { inFlight: 10_000, ms: 12_000 };
const PAUSE_MS = 20;

export interface Flood {
  /** Until the quiet agent's request is acknowledged. */
  quiet_p50_ms: number;
  quiet_max_ms: number;
  services_peak_mb: number;
}

export async function besideFlood(contender: Contender, installation: Installation): Promise<Flood> {
  const quiet = await clientOf('absent', installation.envOf('absent'));
  const [run, latencies]: [string, number[]] = [runName(), []];
  const probe = async (): Promise<void> => {
    for (const end = Date.now() + FLOOD.ms; Date.now() < end; await sleep(PAUSE_MS)) {
      const start = performance.now();
      await quiet.request({ ...requestOf(run, latencies.length), capability: 'none' });
      latencies.push(performance.now() - start);
    }
  };
  await Promise.all([contender.measure(FLOOD), probe()]).finally(() => quiet.close());
  return {
    quiet_p50_ms: median(latencies),
    quiet_max_ms: Math.max(...latencies),
    services_peak_mb: peakMb(installation.pid),
  };
}
