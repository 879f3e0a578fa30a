// A broker checks the batches that it takes, so these malformed ones are made here.
import { createRequire } from 'node:module';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readBatches } from '../../bus/kafka/record-batches.ts';

const encodeRecord = createRequire(import.meta.url)('kafkajs/src/protocol/recordBatch/record/v0');
const [GZIP, ZSTD] = [1, 4];

function batch(first, count, body, codec = 0) {
  const header = Buffer.alloc(61);
  header.writeBigInt64BE(BigInt(first));
  header.writeInt32BE(49 + body.length, 8);
  header.writeInt16BE(codec, 21);
  header.writeInt32BE(count - 1, 23);
  return Buffer.concat([header, body]);
}
const recordsOf = (values) =>
  Buffer.concat(values.map((value, offsetDelta) => encodeRecord({ offsetDelta, value }).buffer));
const good = (first, ...values) => batch(first, values.length, recordsOf(values));
const summary = ({ records }) => records.map(({ offset, value, unreadable }) => `${offset} ${unreadable ?? value}`);

function readAll(bytes, end) {
  const lines = [];
  for (let from = 0; from < end;) {
    const fetched = readBatches(bytes, [], from, 2 ** 23);
    expect(fetched.next).toBeGreaterThan(from);
    for (const line of summary(fetched)) lines.push(line);
    from = fetched.next;
  }
  return lines;
}

test('begins inside a batch, and leaves a batch that was cut short for the next fetch', () => {
  const fetched = readBatches(Buffer.concat([good(0, 'a', 'b'), good(2, 'c').subarray(0, -1)]), [], 1, 100);
  expect([summary(fetched), fetched.next]).toEqual([['1 b'], 2]);
});

test('a batch of 50,000 records comes in parts, with none lost', () => {
  const values = Array.from({ length: 50_000 }, (_, index) => `${index}`);
  const lines = readAll(batch(0, values.length, gzipSync(recordsOf(values)), GZIP), values.length);
  expect(lines.join()).toBe(values.map((value) => `${value} ${value}`).join());
});

test('a zstd frame of many tiny blocks in a huge window is refused unread', () => {
  const blocks = Array.from({ length: 1000 }, (_, index) => [index === 999 ? 9 : 8, 0, 0, 0]).flat();
  const frame = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 17 << 3, ...blocks]);
  expect(readAll(batch(0, 2, frame, ZSTD), 2)).toEqual(['0 too_large', '1 too_large']);
});

test('whatever a batch holds, the next one is read', () => {
  const damaged = fc.tuple(fc.nat(), fc.nat(255)).map(([at, byte]) => {
    const body = recordsOf(['one', 'two', 'three']);
    body[at % body.length] = byte;
    return body;
  });
  const bodies = fc.oneof(fc.uint8Array().map(Buffer.from), damaged);
  const property = fc.property(bodies, fc.constantFrom(0, 0, 0, 1, 2, 3, 4, 7), (body, codec) => {
    expect(readAll(Buffer.concat([batch(0, 3, body, codec), good(3, 'next')]), 4).at(-1)).toBe('3 next');
  });
  fc.assert(property, { seed: 8, numRuns: 1000 });
});
