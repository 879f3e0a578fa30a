// Reads checks from `events`. The store keeps nothing of them: only where each command's winning decision is.
import type { LoggedCheck } from '../../core/checks/rows.ts';
import { checkRowOf } from '../../core/checks/state.ts';
import { eventsAfterQuote } from '../../core/engine/winners.ts';
import { recordsAt } from '../log/records-at.ts';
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
  const event = eventsAfterQuote(value).find((own) => own.type === 'check.made');
  return event && { check_id: event.data.check_id, ...checkRowOf(event) };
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
  const decided = wanted.filter((at) => at >= 0);
  for await (const record of recordsAt(log, TOPIC.events, partition, decided))
    found.set(record.offset, checkIn(record));
  return { position, checks: wanted.map((at) => found.get(at)) };
}
