// One installation under full load for a long time, to show a slow decline or a stall that a short run cannot.
import type { BackEnd, Field } from './contenders.ts';
import type { Installation } from './installation.ts';
import { IN_FLIGHT } from './load.ts';
import { storedBytes } from './sizes.ts';
import { peakMb } from './usage.ts';

const PARTS = 20;
/** A part ends at its count of trips. This is only for one that has stalled. */
const PART_MS = 10 * 60_000;

export interface Soak {
  parts: {
    /** So far. */
    trips: number;
    per_second: number;
    p99_ms: number;
    longest_ms: number;
    services_peak_mb: number;
    /** Redis's memory, or `store.db`. */
    store_mb: number;
  }[];
}

export async function soak(field: Field, name: BackEnd, total: number, say: (step: string) => void): Promise<Soak> {
  const contender = await field.start(name);
  const parts: Soak['parts'] = [];
  for (let trips = 0; trips < total;) {
    const measured = await contender.measure({
      inFlight: IN_FLIGHT,
      ms: PART_MS,
      maxTrips: total / PARTS,
    });
    const { per_second, p99_ms, longest_ms } = measured;
    const { redis, store } = await storedBytes(contender);
    const services_peak_mb = peakMb((contender.installation as Installation).pid);
    trips += measured.trips;
    parts.push({ trips, per_second, p99_ms, longest_ms, services_peak_mb, store_mb: Number(redis ?? store) / 1e6 });
    say(`${trips} trips, ${Math.round(per_second)} a second, the longest ${Math.round(longest_ms)} ms`);
  }
  return { parts };
}
