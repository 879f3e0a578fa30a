// Gives an installation a past, or many deadlines, through its ordinary client.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, Request } from '../sdk/index.ts';
import { runName } from './load.ts';
import { requestOf } from './work.ts';

const LANES = 600;
const DEADLINES = 10_000;
const DEADLINES_AT_ONCE = 100;
const DUE_AFTER_MS = 15_000;

/** For an agent that never claims. */
const parked = (run: string, n: number): Request => ({ ...requestOf(run, n), capability: 'parked' });

/** Nobody has the capability, so it ends in the decision that accepts it. That is the quickest way to a long history. */
const unroutable = (run: string, n: number): Request => ({
  task_id: `${runName()}-${run}-${n.toString(36)}`,
  idempotency_key: 'k',
  handoff_reason: 'competence_boundary',
  title: 'An old alert',
  capability: 'none',
  context: { summary: 'Closed long ago.' },
});

export async function addHandoffs(client: Client, which: 'open' | 'closed', count: number): Promise<void> {
  const run = runName();
  let made = 0;
  const lane = async (): Promise<void> => {
    while (made < count) {
      const { terminal } = await client.request((which === 'open' ? parked : unroutable)(run, made++));
      if (terminal !== (which === 'closed')) throw new Error(`A handoff that should be ${which} is not`);
    }
  };
  await Promise.all(Array.from({ length: LANES }, lane));
}

export interface Deadlines {
  count: number;
  /** From the first deadline to the last. */
  due_within_ms: number;
  /** From the first deadline until the client had every result. */
  all_fired_within_ms: number;
}

export async function fireDeadlines(client: Client): Promise<Deadlines> {
  const run = runName();
  const dueAt = Date.now() + DUE_AFTER_MS;
  const ending: Promise<number>[] = [];
  for (let n = 0; n < DEADLINES; n++) {
    if (n % DEADLINES_AT_ONCE === 0) await sleep(80);
    const result = client.handoff({ ...parked(run, n), expires_in_seconds: (dueAt - Date.now()) / 1000 });
    ending.push(result.then(({ status, expires_at }) => (status === 'expired' ? Date.parse(expires_at) : NaN)));
  }
  const deadlines = await Promise.all(ending);
  const first = Math.min(...deadlines);
  if (Number.isNaN(first)) throw new Error('A handoff ended before its deadline');
  return { count: DEADLINES, due_within_ms: Math.max(...deadlines) - first, all_fired_within_ms: Date.now() - first };
}
