// Single requests to a broker. kafkajs's typings do not describe these calls' results.
import type { Broker } from 'kafkajs';
import type { LogRecord } from '../ports.ts';
import { UNREADABLE_KEY } from './codecs.ts';

const READ_COMMITTED = 1;
const MAX_RESPONSE_BYTES = 8 * 1024 * 1024;

export interface FetchedMessage {
  offset: string;
  timestamp: string;
  key: Buffer | null;
  value: Buffer | null;
  isControlRecord: boolean;
  batchContext: { producerId: string; inTransaction: boolean };
}

export interface FetchedPartition {
  partition: number;
  abortedTransactions: { producerId: string; firstOffset: string }[];
  messages: FetchedMessage[];
}

export interface Wanted {
  topic: string;
  partition: number;
  from: number;
  maxBytes: number;
}

export interface Fetched {
  records: LogRecord[];
  /** Where to fetch next. It passes the records that were left out. */
  next: number;
}

/** Leaves out aborted records. kafkajs's own filter lets some through when transactions interleave. */
export function committedRecords({ messages, abortedTransactions }: FetchedPartition, from: number): Fetched {
  const upcoming = abortedTransactions.toSorted((a, b) => Number(b.firstOffset) - Number(a.firstOffset));
  const aborting = new Set<string>();
  const fetched: Fetched = { records: [], next: from };
  for (const { key, value, timestamp, isControlRecord, batchContext, ...message } of messages) {
    const offset = Number(message.offset);
    while (Number(upcoming.at(-1)?.firstOffset) <= offset) aborting.add(upcoming.pop()?.producerId as string);
    // A control record's key is a version and a type, and type 0 is an abort.
    if (isControlRecord && key?.readInt16BE(2) === 0) aborting.delete(batchContext.producerId);
    if (offset < from) continue;
    fetched.next = offset + 1;
    if (isControlRecord || (batchContext.inTransaction && aborting.has(batchContext.producerId))) continue;
    const record: LogRecord = { offset, timeMs: Number(timestamp), value: value ?? Buffer.alloc(0) };
    if (record.value.length === 0 && key?.toString().startsWith(UNREADABLE_KEY)) {
      record.unreadable = key.toString().endsWith('too_large') ? 'too_large' : 'corrupt';
    }
    fetched.records.push(record);
  }
  return fetched;
}

/** One result for each wanted partition, in order. A partition may be wanted once. */
export async function fetchFrom(broker: Broker, wanted: Wanted[], waitMs: number): Promise<Fetched[]> {
  const response = (await broker.fetch({
    isolationLevel: READ_COMMITTED,
    maxWaitTime: waitMs,
    minBytes: 1,
    maxBytes: MAX_RESPONSE_BYTES,
    topics: wanted.map(({ topic, partition, from, maxBytes }) => ({
      topic,
      partitions: [{ partition, fetchOffset: String(from), maxBytes }],
    })),
  })) as { responses: { topicName: string; partitions: FetchedPartition[] }[] };
  const byName = new Map(
    response.responses.flatMap(({ topicName, partitions }) =>
      partitions.map((part) => [`${topicName}/${part.partition}`, part] as const),
    ),
  );
  return wanted.map(({ topic, partition, from }) => {
    const found = byName.get(`${topic}/${partition}`);
    return found ? committedRecords(found, from) : { records: [], next: from };
  });
}

export async function boundOf(
  broker: Broker,
  topic: string,
  partition: number,
  which: 'start' | 'end',
): Promise<number> {
  const { listOffsets } = broker as unknown as {
    listOffsets(request: object): Promise<{ responses: [{ partitions: [{ offset: string }] }] }>;
  };
  const topics = [{ topic, partitions: [{ partition, timestamp: which === 'start' ? -2 : -1 }] }];
  return Number((await listOffsets.call(broker, { isolationLevel: 0, topics })).responses[0].partitions[0].offset);
}
