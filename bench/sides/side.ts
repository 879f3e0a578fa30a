import type { requestOf } from '../work.ts';

/** Resolves with the worker's choice. */
export type Trip = (request: ReturnType<typeof requestOf>) => Promise<string | undefined>;

/** The two ends of a trip. Each runs in a process of its own, and reads its settings from the environment. */
export interface Sides {
  submitter(): Promise<Trip>;
  worker(concurrency: number): Promise<void>;
}
