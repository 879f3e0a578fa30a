// Reads checks from `events`. The store keeps nothing of them: only where each command's winning decision is.
import type { LoggedCheck } from '../../core/checks/rows.ts';
import { checkRowOf } from '../../core/checks/state.ts';
import { readDecision } from '../../core/engine/winners.ts';
import type { Event } from '../../schemas/events.ts';
import { TOPIC } from '../log/topics.ts';
import type { Log, LogRecord, Store } from '../ports.ts';
import { HEAD_KEY, type Head } from './head.ts';

export const PLACES_KEY = 'places/';

/**
 * From each command on, how far its decision's offset is past its own: the number of losing records before it. An entry
 * is added only when routers have raced.
 */
export type Places = [command: number, losers: number][];

/** The places with one more winner. They are the same list unless a loser came before it. */
export function placesAfter(places: Places, commandOffset: number, offset: number): Places {
  const losers = offset - commandOffset;
  return places.at(-1)?.[1] === losers ? places : [...places, [commandOffset, losers]];
}

function checkIn({ value }: LogRecord): LoggedCheck | undefined {
  // The quoted command may be megabytes, and is not parsed. In canonical JSON an event's type comes last.
  const text = readDecision(value.toString())?.eventTexts.find((event) => event.endsWith('"type":"check.made"}'));
  if (text === undefined) return undefined;
  const event = JSON.parse(text) as Event<'check.made'>;
  return { check_id: event.data.check_id, ...checkRowOf(event) };
}

/**
 * The checks that the commands at these offsets made, as of the store's position. Each takes one read of the log at
 * most, and an offset that has not been decided takes none.
 */
export async function readLoggedChecks(
  { log, store }: { log: Log; store: Store },
  partition: number,
  offsets: number[],
): Promise<{ position: number; checks: (LoggedCheck | undefined)[] }> {
  const { position, values } = await store.read(partition, [HEAD_KEY, PLACES_KEY]);
  const [head, places = []] = values.map((text) => text && (JSON.parse(text) as unknown)) as [Head?, Places?];
  const wanted = offsets.map((offset) => {
    const place = offset < (head?.tip.next_command ?? 0) ? places.findLast(([from]) => from <= offset) : undefined;
    return place ? offset + place[1] : -1;
  });
  const found = new Map<number, LoggedCheck | undefined>();
  // Kafka answers with a whole batch, so in the order of the log one read serves many.
  const missing = new Set(wanted.filter((at) => at >= 0).sort((a, b) => a - b));
  for (const first of missing) {
    for (const record of await log.read(TOPIC.events, partition, first, 1))
      if (missing.delete(record.offset)) found.set(record.offset, checkIn(record));
    if (!found.has(first)) throw new Error(`The events topic has no record at ${partition}/${first}`);
  }
  return { position, checks: wanted.map((at) => found.get(at)) };
}
