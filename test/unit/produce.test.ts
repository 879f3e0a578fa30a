import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compressBatch, encodeBatch } from '../../bus/kafka/produce.ts';
import { readBatches } from '../../bus/kafka/record-batches.ts';
import { MIN_RECORD_BYTES } from '../../schemas/limits.ts';

const require = createRequire(import.meta.url);
const { RecordBatch } = require('kafkajs/src/protocol/recordBatch/v0');
const Record = require('kafkajs/src/protocol/recordBatch/record/v0');

const TIME_MS = 1_800_000_000_000;
/** The lengths are those at which a varint grows. */
const value = fc.oneof(
  fc.string({ unit: 'grapheme' }),
  fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  fc.constantFrom(0, 56, 57, 58, 63, 64, 8191, 8192).map((length) => 'x'.repeat(length)),
);
const record = fc.record({ value, key: fc.option(fc.string({ unit: 'grapheme' }), { nil: undefined }) });

test('a batch is, to the byte, what kafkajs would have sent', async () => {
  for (const records of fc.sample(fc.array(record, { minLength: 1, maxLength: 90, size: 'max' }), { seed: 9 })) {
    const theirs = await RecordBatch({
      records: records.map((fields, offsetDelta) => Record({ ...fields, offsetDelta })),
      firstTimestamp: TIME_MS,
      maxTimestamp: TIME_MS,
      lastOffsetDelta: records.length - 1,
      producerEpoch: -1,
      firstSequence: -1,
    });
    expect(encodeBatch(records, TIME_MS).toString('hex')).toBe(theirs.buffer.toString('hex'));
  }
});

test.each([2000, 200_000])('a batch of %i bytes is compressed, and reads the same', async (length) => {
  const plain = encodeBatch([{ value: 'x'.repeat(length) }, { key: 'k', value: 'é' }], TIME_MS);
  const packed = await compressBatch(plain);
  const valuesOf = (batch) => readBatches(batch, [], 0, Infinity).records.map(({ value }) => String(value));
  expect(packed.length).toBeLessThan(plain.length / 10);
  expect(valuesOf(packed)).toEqual(['x'.repeat(length), 'é']);
});

test.each([
  ['that is tiny', 100],
  ['that a topic’s limit might refuse', MIN_RECORD_BYTES],
])('a batch %s is left as it is', async (_which, length) => {
  const plain = encodeBatch([{ value: Buffer.alloc(length) }], TIME_MS);
  expect((await compressBatch(plain)) === plain).toBe(true);
});
