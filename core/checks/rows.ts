// What a partition stores about checks.
import type { Signals } from '../../schemas/bodies.ts';
import type { Used } from '../../schemas/checks.ts';

/** What a later outcome or approval needs of a check. */
export interface CheckRow {
  agent: string;
  task_id: string;
  proceed: boolean;
  signals?: Signals;
  spike?: Used;
}

export interface LoggedCheck extends CheckRow {
  check_id: string;
}

export interface CheckTables {
  /** How often a capped `allow` has let a check go on: in a task, or for an agent in each minute of the last hour. */
  allowance: { uses: [minute: number, count: number][] };
  /** By id, for checks that version 1 made. */
  check: CheckRow;
  /** By its command's offset, for later ones. It is read from `events` when a rule asks, and is never stored. */
  logged_check: LoggedCheck;
  /** An agent's last cost spike in a task, and the usage that was approved. There is no row before the first spike. */
  budget: { last_spike: string; approved?: Used };
}
