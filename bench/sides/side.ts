import type { checkOf, requestOf } from '../work.ts';

export interface Submitter {
  /** Resolves with the worker's choice. */
  trip(request: ReturnType<typeof requestOf>): Promise<string | undefined>;
  /** Resolves with whether the agent may go on. Only Passdown has checks. */
  check?(check: ReturnType<typeof checkOf>): Promise<boolean>;
}

/** The two ends of a trip. Each runs in a process of its own, and reads its settings from the environment. */
export interface Sides {
  submitter(): Promise<Submitter>;
  worker(concurrency: number): Promise<void>;
}
