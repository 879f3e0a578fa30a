// Fetch and ListOffsets requests, each sent once to one broker.
import type { Broker } from 'kafkajs';
import { groupBy } from '../log/batches.ts';
import { agreeOn } from './api-versions.ts';
import { createErrorFromCode, exchange, listOffset } from './kafkajs-internals.ts';
import { readBatches, type AbortedTransaction, type Fetched } from './record-batches.ts';

const NOT_A_REPLICA = -1;
const READ_COMMITTED = 1;
/** Both what the broker sends, and about what one fetch may unpack to. */
const MAX_RESPONSE_BYTES = 8 * 1024 * 1024;

export interface Wanted {
  topic: string;
  partition: number;
  from: number;
  /** Of the batches as the broker holds them. */
  maxBytes: number;
  /** Compressed batches past this many bytes are left for the next fetch. */
  maxUnpackedBytes?: number;
}

interface FetchedPartition {
  aborted: AbortedTransaction[];
  batches: Buffer;
}

/** Versions 4 to 10 of Fetch. kafkajs would allocate two buffers for each partition. */
function encode(wanted: Wanted[], waitMs: number, version: number): Buffer {
  const topics = groupBy(wanted, ({ topic }) => topic);
  const out = Buffer.allocUnsafe(wanted.reduce((sum, { topic }) => sum + 34 + Buffer.byteLength(topic), 35));
  let at = 0;
  const int32s = (...values: number[]): void => values.forEach((value) => (at = out.writeInt32BE(value, at)));
  int32s(NOT_A_REPLICA, waitMs, 1, MAX_RESPONSE_BYTES);
  out[at++] = READ_COMMITTED;
  if (version >= 7) int32s(0, -1); // The id and the epoch that ask for no session.
  int32s(topics.size);
  for (const [topic, partitions] of topics) {
    at = out.writeInt16BE(Buffer.byteLength(topic), at);
    at += out.write(topic, at);
    int32s(partitions.length);
    for (const { partition, from, maxBytes } of partitions) {
      int32s(partition);
      if (version >= 9) int32s(-1); // Whatever the leader's epoch.
      at = out.writeBigInt64BE(BigInt(from), at);
      if (version >= 5) int32s(-1, -1); // Only a replica says where its log starts.
      int32s(maxBytes);
    }
  }
  if (version >= 7) int32s(0); // No topics to forget.
  return out.subarray(0, at);
}

/** Finds the batches of each `topic/partition` that has any, and leaves them packed. Throws the first partition's error. */
function decode(bytes: Buffer, version: number): { answer: Map<string, FetchedPartition>; throttleMs: number } {
  let at = 0;
  const skip = (length: number): number => (at += length) - length;
  const int16 = (): number => bytes.readInt16BE(skip(2));
  const int32 = (): number => bytes.readInt32BE(skip(4));
  const int64 = (): bigint => bytes.readBigInt64BE(skip(8));
  const answer = new Map<string, FetchedPartition>();
  const throttleMs = int32();
  if (version >= 7) skip(6); // The error and the id of a fetch session, which we do not use.
  for (let topics = int32(); topics > 0; topics--) {
    const topic = bytes.toString('latin1', skip(int16()), at);
    for (let partitions = int32(); partitions > 0; partitions--) {
      const [partition, errorCode] = [int32(), int16()];
      if (errorCode !== 0) throw createErrorFromCode(errorCode);
      skip(version >= 5 ? 24 : 16); // The high watermark, the last stable offset and the first offset.
      const aborted: AbortedTransaction[] = [];
      for (let left = int32(); left > 0; left--) aborted.push({ producerId: int64(), firstOffset: Number(int64()) });
      const length = int32();
      if (length > 0) answer.set(`${topic}/${partition}`, { aborted, batches: bytes.subarray(skip(length), at) });
    }
  }
  return { answer, throttleMs };
}

/** One result for each wanted partition, in order. A partition may be wanted once. */
export async function fetchFrom(broker: Broker, wanted: Wanted[], waitMs: number): Promise<Fetched[]> {
  // The first partitions may fill the answer, so they take turns to be first.
  const start = Math.floor(Math.random() * wanted.length);
  const inTurn = [...wanted.slice(start), ...wanted.slice(0, start)];
  const api = agreeOn(broker, 'Fetch');
  const request = encode(inTurn, waitMs, api.apiVersion);
  const byName = await exchange(broker, api, [request], (bytes) => decode(bytes, api.apiVersion));
  const results = new Map<Wanted, Fetched>();
  let room = MAX_RESPONSE_BYTES;
  for (const one of inTurn) {
    const found = byName.get(`${one.topic}/${one.partition}`);
    if (!found || room <= 0) continue;
    const fetched = readBatches(found.batches, found.aborted, one.from, Math.min(room, one.maxUnpackedBytes ?? room));
    room -= fetched.bytes;
    results.set(one, fetched);
  }
  return wanted.map((one) => results.get(one) ?? { records: [], next: one.from, bytes: 0 });
}

export function boundOf(broker: Broker, topic: string, partition: number, which: 'start' | 'end'): Promise<number> {
  return listOffset(broker, topic, partition, which === 'start' ? -2 : -1);
}
