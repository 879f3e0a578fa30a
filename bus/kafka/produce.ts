// Produce requests. kafkajs's own encoder spends more on a record, and on its checksum, than the router does deciding it.
import { promisify } from 'node:util';
import { constants, gzip, gzipSync } from 'node:zlib';
import { crc32c } from '@node-rs/crc32';
import type { Broker } from 'kafkajs';
import { MIN_RECORD_BYTES } from '../../schemas/limits.ts';
import { groupBy } from '../log/batches.ts';
import type { Outgoing } from '../ports.ts';
import { agreeOn } from './api-versions.ts';
import { createErrorFromCode, exchange } from './kafkajs-internals.ts';

const NO_TRANSACTION = -1;
const ALL_REPLICAS = -1;
const ACK_TIMEOUT_MS = 5000;
const BATCH_HEADER_BYTES = 61;
/** At most: a record's attributes, and its six varints. */
const RECORD_OVERHEAD_BYTES = 24;
const GZIP = 1;
const WORTH_COMPRESSING_BYTES = 512;
/** Below this, handing the work to another thread costs more than the work. */
const OFF_THREAD_BYTES = 64 * 1024;

const gzipAside = promisify(gzip);

export interface PartitionBatch {
  /** ASCII, as Kafka demands. */
  topic: string;
  partition: number;
  batch: Buffer;
}

export interface Appended {
  /** Of the batch's first record. */
  offset: number;
  /** The time that readers will see. Undefined on a topic that keeps the producer's. */
  timeMs: number | undefined;
}

const zigzag = (value: number): number => (value < 0 ? -2 * value - 1 : 2 * value);
const varintBytes = (value: number): number => Math.ceil((32 - Math.clz32(zigzag(value) | 1)) / 7);

/** Sets a batch's length and checksum. */
function finish(batch: Buffer): Buffer {
  batch.writeInt32BE(batch.length - 12, 8);
  batch.writeUInt32BE(crc32c(batch.subarray(21)), 17);
  return batch;
}

/** One uncompressed batch of format 2, from no transaction and no idempotent producer. */
export function encodeBatch(records: Outgoing[], timeMs: number): Buffer {
  const sized = records.map(({ key, value }) => ({
    key,
    value,
    keyBytes: key === undefined ? -1 : Buffer.byteLength(key),
    valueBytes: Buffer.byteLength(value),
  }));
  const room = sized.reduce((sum, { keyBytes, valueBytes }) => sum + keyBytes + valueBytes + RECORD_OVERHEAD_BYTES, 0);
  const out = Buffer.allocUnsafe(BATCH_HEADER_BYTES + room);
  let at = BATCH_HEADER_BYTES;
  const varint = (value: number): void => {
    let rest = zigzag(value);
    for (; rest > 127; rest >>>= 7) out[at++] = (rest & 127) | 128;
    out[at++] = rest;
  };
  sized.forEach(({ key, value, keyBytes, valueBytes }, index) => {
    const lengths = varintBytes(index) + varintBytes(keyBytes) + varintBytes(valueBytes);
    varint(3 + lengths + Math.max(keyBytes, 0) + valueBytes);
    varint(0); // Attributes.
    varint(0); // The time, from the batch's.
    varint(index);
    varint(keyBytes);
    if (key !== undefined) at += out.write(key, at);
    varint(valueBytes);
    at += typeof value === 'string' ? out.write(value, at, valueBytes) : value.copy(out, at);
    varint(0); // Headers.
  });
  out.fill(0, 0, 43); // The first offset, the leader's epoch and the attributes stay 0.
  out[16] = 2;
  out.writeInt32BE(records.length - 1, 23);
  for (const place of [27, 35]) out.writeBigInt64BE(BigInt(timeMs), place);
  out.fill(0xff, 43, 57); // The producer's id, epoch and sequence are -1.
  out.writeInt32BE(records.length, 57);
  return finish(out.subarray(0, at));
}

/**
 * The batch in gzip, which is the one codec that every client reads, or as it is where that would not pay. A broker
 * holds only the compressed size against a topic's limit, so a batch that could be over any limit is left to be refused.
 */
export async function compressBatch(batch: Buffer): Promise<Buffer> {
  if (batch.length < WORTH_COMPRESSING_BYTES || batch.length > MIN_RECORD_BYTES) return batch;
  const records = batch.subarray(BATCH_HEADER_BYTES);
  const options = { level: constants.Z_BEST_SPEED, chunkSize: records.length };
  const packed = records.length > OFF_THREAD_BYTES ? await gzipAside(records, options) : gzipSync(records, options);
  if (packed.length >= records.length) return batch;
  const out = Buffer.concat([batch.subarray(0, BATCH_HEADER_BYTES), packed]);
  out.writeInt16BE(GZIP, 21);
  return finish(out);
}

function encodeRequest(parts: PartitionBatch[]): Buffer[] {
  const topics = groupBy(parts, ({ topic }) => topic);
  const start = Buffer.allocUnsafe(12);
  start.writeInt16BE(NO_TRANSACTION);
  start.writeInt16BE(ALL_REPLICAS, 2);
  start.writeInt32BE(ACK_TIMEOUT_MS, 4);
  start.writeInt32BE(topics.size, 8);
  const pieces: Buffer[] = [start];
  for (const [topic, own] of topics) {
    const name = Buffer.allocUnsafe(topic.length + 6);
    name.writeInt16BE(name.write(topic, 2, 'latin1'));
    name.writeInt32BE(own.length, topic.length + 2);
    pieces.push(name);
    for (const { partition, batch } of own) {
      const head = Buffer.allocUnsafe(8);
      head.writeInt32BE(partition);
      head.writeInt32BE(batch.length, 4);
      pieces.push(head, batch);
    }
  }
  return pieces;
}

/** The answers are by `topic/partition`. */
function decodeResponse(bytes: Buffer, version: number): { answer: Map<string, Appended | Error>; throttleMs: number } {
  const answers = new Map<string, Appended | Error>();
  let at = 0;
  const skip = (length: number): number => (at += length) - length;
  const int64 = (): number => Number(bytes.readBigInt64BE(skip(8)));
  for (let topics = bytes.readInt32BE(skip(4)); topics > 0; topics--) {
    const topic = bytes.toString('latin1', skip(bytes.readInt16BE(skip(2))), at);
    for (let partitions = bytes.readInt32BE(skip(4)); partitions > 0; partitions--) {
      const [partition, errorCode] = [bytes.readInt32BE(skip(4)), bytes.readInt16BE(skip(2))];
      const [offset, timeMs] = [int64(), int64()];
      if (version >= 5) skip(8); // The partition's first offset.
      const appended = { offset, timeMs: timeMs < 0 ? undefined : timeMs };
      answers.set(`${topic}/${partition}`, errorCode === 0 ? appended : createErrorFromCode(errorCode));
    }
  }
  // Before version 6 the broker has already waited.
  return { answer: answers, throttleMs: version >= 6 ? bytes.readInt32BE(at) : 0 };
}

/** One request, sent once. For each part, in order: where it landed, or that partition's own error. */
export async function produceTo(broker: Broker, parts: PartitionBatch[]): Promise<(Appended | Error)[]> {
  // The request has one layout in all the versions that we speak.
  const api = agreeOn(broker, 'Produce');
  const answers = await exchange(broker, api, encodeRequest(parts), (bytes) => decodeResponse(bytes, api.apiVersion));
  return parts.map(
    ({ topic, partition }) =>
      answers.get(`${topic}/${partition}`) ?? new Error(`The broker did not answer for ${topic}/${partition}`),
  );
}
