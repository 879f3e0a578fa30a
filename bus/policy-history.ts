// The policies that have been in force, read without waiting for a router.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { keyOf } from '../core/engine/state.ts';
import { parseEvents, readDecision } from '../core/engine/winners.ts';
import { outlineOf } from '../core/policy/addresses.ts';
import type { PolicyVersion } from '../schemas/commands.ts';
import type { PastPolicy } from '../schemas/installation-notes.ts';
import { MAX_BATCH_BYTES } from '../schemas/limits.ts';
import type { Policy } from '../schemas/policy.ts';
import type { Bus } from './bus.ts';
import { appendNote, readNotes } from './log/installation-notes.ts';
import { TOPIC } from './log/topics.ts';
import type { Log } from './ports.ts';

/** Only a record with these bytes is parsed. */
const MARK = Buffer.from('"policy.changed"');

async function* policiesBetween(log: Log, from: number, end: number): AsyncGenerator<PolicyVersion> {
  // The embedded log is read without I/O, and must not starve the rest of the process.
  for (; from < end; await nextTurn()) {
    const records = await log.read(TOPIC.events, 0, from, MAX_BATCH_BYTES);
    if (records.length === 0) throw new Error(`The events topic has no record at 0/${from}`);
    for (const { offset, value } of records) {
      from = offset + 1;
      const decision = value.includes(MARK) ? readDecision(value.toString()) : undefined;
      for (const event of decision ? parseEvents(decision).events : [])
        if (event.type === 'policy.changed') yield event.data;
    }
  }
}

/** Every policy that has been in force. Each stretch of `events` is read once in the life of an installation. */
export async function pastPolicies(log: Log): Promise<PastPolicy[]> {
  const known = (await readNotes(log)).filter((note) => note.type === 'policies');
  const from = known.reduce((furthest, { position }) => Math.max(furthest, position), 0);
  const position = await log.end(TOPIC.events, 0);
  const policies: PastPolicy[] = [];
  for await (const { version, hash, policy } of policiesBetween(log, from, position))
    policies.push({ version, hash, outline: outlineOf(policy) });
  if (position > from) await appendNote(log, { v: 1, type: 'policies', policies, position });
  return [...known.flatMap((note) => note.policies), ...policies].sort((a, b) => a.version - b.version);
}

/** The store's policy, or the log's last if the store is empty. Undefined in a new installation. */
export async function lastPolicy({ log, store }: Bus): Promise<Policy | undefined> {
  const [stored] = (await store.read(0, [keyOf('policy', '')])).values;
  return stored === undefined ? lastLoggedPolicy(log) : (JSON.parse(stored) as PolicyVersion).policy;
}

export async function lastLoggedPolicy(log: Log): Promise<Policy | undefined> {
  let last: Policy | undefined;
  for await (const { policy } of policiesBetween(log, 0, await log.end(TOPIC.events, 0))) last = policy;
  return last;
}
