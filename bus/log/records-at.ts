import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { Log, LogRecord } from '../ports.ts';

/** Up to this many unwanted records cost less than another read. */
const NEAR = 16;
const USUAL_RECORD_BYTES = 4096;

/** How much to ask for, to get the record at `offsets[first]` and those that follow it closely. */
function bytesFrom(offsets: number[], first: number): number {
  const from = offsets[first] as number;
  let last = from;
  for (let next = first + 1; (offsets[next] ?? Infinity) - last <= NEAR; next++) {
    last = offsets[next] as number;
    if ((last - from) * USUAL_RECORD_BYTES >= MAX_BATCH_BYTES) return MAX_BATCH_BYTES;
  }
  return (last - from) * USUAL_RECORD_BYTES + 1;
}

/** The records at these offsets, in the log's order. Neighbours share a read, and one read is held at a time. */
export async function* recordsAt(
  log: Log,
  topic: string,
  partition: number,
  wanted: Iterable<number>,
): AsyncGenerator<LogRecord> {
  const offsets = [...new Set(wanted)].sort((a, b) => a - b);
  for (let next = 0; next < offsets.length;) {
    const from = offsets[next] as number;
    const records = await log.read(topic, partition, from, bytesFrom(offsets, next));
    if (records[0]?.offset !== from) throw new Error(`The ${topic} topic has no record at ${partition}/${from}`);
    for (const record of records) {
      if (record.offset !== offsets[next]) continue;
      next++;
      yield record;
    }
  }
}
