// Copies the permanent topics so that every record keeps its offset, because rows and decisions name commands by it.
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import { leading } from '../log/batches.ts';
import { PERMANENT_TOPICS } from '../log/topics.ts';
import type { Log, LogRecord } from '../ports.ts';
import { Fatal, sleep, type Runtime } from '../runtime.ts';

/** A broker shows a record once every in-sync replica has it, and by default waits 30 s for one that lags. */
const AFTER_FAILURE_MS = 35_000;
/** The last batch of a run that was killed may be on its way still. */
const AFTER_KILL_MS = 2000;
const LOOK_EVERY_MS = 100;
const TRIES = 3;
/** A batch's header and its one record's. */
const FRAMING_BYTES = 1024;

/** Hears how many records of a stage are done. */
export type OnProgress = (stage: string, done: number, total?: number) => void;

export interface Stream {
  topic: string;
  partition: number;
  end: number;
}

export interface Copying {
  from: Log;
  to: Log;
  runtime: Runtime;
  onProgress: OnProgress;
}

const nameOf = ({ topic, partition }: Stream): string => `${topic}/${partition}`;

export async function streamsOf(log: Log, partitions: number): Promise<Stream[]> {
  const streams: Stream[] = [];
  for (const topic of PERMANENT_TOPICS)
    for (let partition = 0; partition < partitions; partition++)
      streams.push({ topic, partition, end: await log.end(topic, partition) });
  return streams;
}

async function batchAt(log: Log, stream: Stream, offset: number): Promise<LogRecord[]> {
  const records = await log.read(stream.topic, stream.partition, offset, MAX_BATCH_BYTES);
  if (records.length === 0) throw new Error(`${nameOf(stream)} has no record at ${offset}`);
  return leading(records, MAX_BATCH_BYTES).slice;
}

/** Reads every record, so damage is found here too. The first release could log a decision that no topic would take. */
export async function requireRecordsFit(
  log: Log,
  streams: Stream[],
  limit: number,
  onProgress: OnProgress,
): Promise<void> {
  for (const stream of streams) {
    for (let at = 0; at < stream.end; onProgress(`Checking ${nameOf(stream)}`, at, stream.end)) {
      for (const { offset, value } of await batchAt(log, stream, at)) {
        at = offset + 1;
        if (value.length + FRAMING_BYTES <= limit) continue;
        throw new Fatal(
          `The record at ${nameOf(stream)}/${offset} has ${value.length} bytes, and the topics take ${limit}. ` +
            `Make them beforehand with a max.message.bytes of ${value.length + FRAMING_BYTES} or more`,
        );
      }
    }
  }
}

function differs(stream: Stream, offset: number): Fatal {
  return new Fatal(
    `At ${nameOf(stream)}/${offset} the cluster has a record that the folder does not have there, and Kafka cannot ` +
      'take one back. Run this command with --undo. Then move to an empty cluster, or under another PASSDOWN_TOPIC_PREFIX',
  );
}

/** Throws unless what the cluster has from this offset on is the folder's. Resolves with where that ends. */
async function compare({ from, to, onProgress }: Copying, stream: Stream, at: number): Promise<number> {
  const end = await to.end(stream.topic, stream.partition);
  if (end > stream.end || end < at) throw differs(stream, Math.min(end, stream.end));
  let own: LogRecord[] = [];
  for (let first = at; at < end; onProgress(`Comparing ${nameOf(stream)}`, at, stream.end)) {
    for (const { offset, value } of await batchAt(to, stream, at)) {
      if (at === end) break;
      if (at - first === own.length) [first, own] = [at, await batchAt(from, stream, at)];
      if (offset !== at || !own[at - first]?.value.equals(value)) throw differs(stream, at);
      at++;
    }
  }
  return end;
}

/** An append whose fate is unknown must not be sent again while it may yet land, or both would. */
async function awaitLanding({ to, runtime }: Copying, stream: Stream, at: number, ms: number): Promise<void> {
  for (const until = runtime.monotonic() + ms; runtime.monotonic() < until; await sleep(runtime, LOOK_EVERY_MS))
    if ((await to.end(stream.topic, stream.partition).catch(() => at)) > at) return;
}

async function appendRest(copying: Copying, stream: Stream, at: number): Promise<void> {
  const { from, to, onProgress } = copying;
  for (let failures = 0; at < stream.end; onProgress(`Copying ${nameOf(stream)}`, at, stream.end)) {
    const batch = (await batchAt(from, stream, at)).map(({ value }) => ({ value }));
    const landed = await to.append(stream.topic, stream.partition, batch).catch((error: unknown) => ({ error }));
    if (typeof landed === 'number') {
      if (landed !== at) throw differs(stream, landed);
      [at, failures] = [at + batch.length, 0];
      continue;
    }
    onProgress(`Waiting to see whether a write to ${nameOf(stream)} arrived`, at, stream.end);
    await awaitLanding(copying, stream, at, AFTER_FAILURE_MS);
    const end = await compare(copying, stream, at);
    [at, failures] = [end, end > at ? 0 : failures + 1];
    if (failures === TRIES) throw landed.error;
  }
}

/** Goes on from what the cluster has, and reads back all that it writes. `resumed` says that an earlier run wrote. */
export async function copyLog(copying: Copying, streams: Stream[], resumed: boolean): Promise<void> {
  for (const stream of streams) {
    let at = await compare(copying, stream, 0);
    if (resumed && at < stream.end) {
      // One batch is in flight at a time, so only the first unfinished stream is in doubt.
      resumed = false;
      await awaitLanding(copying, stream, at, AFTER_KILL_MS);
      at = await compare(copying, stream, at);
    }
    await appendRest(copying, stream, at);
    await compare(copying, stream, at);
  }
}
