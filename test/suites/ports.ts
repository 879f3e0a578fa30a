// What every log and store must do.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ensureInstalled } from '../../bus/log/installation.ts';
import { permanentTopic } from '../../bus/log/topics.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { makeTopics } from '../servers/topics.ts';

const values = (...texts) => texts.map((value) => ({ value }));
const texts = (records) => records.map(({ value }) => value.toString());

async function take(cursor, count) {
  const records = [];
  while (records.length < count) records.push(...(await cursor.next()));
  return records;
}

export function logContract(open) {
  describe('the log', () => {
    let log;
    beforeAll(async () => {
      log = await open();
      await makeTopics(
        log,
        ['one', 'many', 'big', 'live'].map((name) => permanentTopic(name, 2)),
      );
    });
    afterAll(() => log.close());

    test('keeps a topic’s partition count, and knows no other topic', async () => {
      expect(await log.ensureTopics([permanentTopic('one', 5)])).toMatchObject([{ partitions: 2 }]);
      expect([await log.partitionsOf('one'), await log.partitionsOf('none')]).toEqual([2, undefined]);
    });

    test('numbers records by partition, stamps them, and keeps their bytes', async () => {
      const before = Date.now();
      expect(await log.append('one', 0, values('é', Buffer.from([0, 255])))).toBe(0);
      expect(await log.append('one', 1, values('other'))).toBe(0);
      expect(await log.append('one', 0, values('c'))).toBe(2);
      const records = await log.read('one', 0, 0, 1e6);
      expect(records.map(({ offset, value }) => [offset, value.toString('hex')])).toEqual([
        [0, 'c3a9'],
        [1, '00ff'],
        [2, '63'],
      ]);
      expect(records[0].timeMs).toBeGreaterThanOrEqual(before);
      expect((await log.read('one', 0, 1, 1))[0].offset).toBe(1);
      expect([await log.end('one', 0), await log.read('one', 0, 3, 1e6)]).toEqual([3, []]);
    });

    test('tells each of many concurrent appends where its records are', async () => {
      const offsets = await Promise.all(
        Array.from({ length: 200 }, (_, n) => log.append('many', 0, values(`${n}a`, `${n}b`))),
      );
      const cursor = log.follow('many', 0, 0);
      const all = texts(await take(cursor, 400));
      cursor.close();
      offsets.forEach((offset, n) => expect(all.slice(offset, offset + 2)).toEqual([`${n}a`, `${n}b`]));
    });

    test('carries a record far over the batch size', async () => {
      await log.append('big', 0, values('x'.repeat(13 * 2 ** 20)));
      await log.append('big', 0, values('next'));
      const cursor = log.follow('big', 0, 0);
      expect((await take(cursor, 2)).map(({ value }) => value.length)).toEqual([13 * 2 ** 20, 4]);
      cursor.close();
    });

    test('wakes every cursor on a partition, and ends a closed one', async () => {
      const cursors = [log.follow('live', 1, 0), log.follow('live', 1, 0)];
      const waiting = Promise.all(cursors.map((cursor) => cursor.next()));
      await log.append('live', 1, values('now'));
      expect((await waiting).map(texts)).toEqual([['now'], ['now']]);
      const ending = cursors[0].next();
      cursors.forEach((cursor) => cursor.close());
      expect(await ending).toEqual([]);
    });

    test('saves positions by name', async () => {
      await log.savePosition('reader', 'one', 1, 7);
      const loaded = [
        ['reader', 1],
        ['reader', 0],
        ['other', 1],
      ].map(([name, partition]) => log.loadPosition(name, 'one', partition));
      expect(await Promise.all(loaded)).toEqual([7, 0, 0]);
    });

    test('gives a lone member every partition', async () => {
      let held;
      const membership = log.share('group', 'one', (partitions) => (held = partitions.toSorted()));
      await expect.poll(() => held).toEqual([0, 1]);
      await membership.close();
    });

    test('pins one installation when processes race, and refuses another partition count', async () => {
      const [a, b] = await Promise.all([1, 2].map(() => ensureInstalled(log, realRuntime(), { usual: 2 })));
      expect(a).toEqual(b);
      await expect(ensureInstalled(log, realRuntime(), { wanted: 3, usual: 2 })).rejects.toThrow(
        /made with 2 partition/,
      );
    });
  });
}

export function storeContract(open) {
  describe('the store', () => {
    let store;
    const commit = (partition, from, position, fields) =>
      store.commit(partition, { from, position, rows: [], addEntries: [], removeEntries: [], ...fields });
    beforeAll(async () => (store = await open()));
    afterAll(() => store.close());

    test('writes and deletes rows with the position, by partition', async () => {
      expect(
        await commit(0, 0, 5, {
          rows: [
            ['a', '"é"'],
            ['b', '2'],
          ],
        }),
      ).toBe(true);
      expect(await commit(0, 5, 6, { rows: [['b', null]] })).toBe(true);
      expect(await store.read(0, ['a', 'b'])).toEqual({ position: 6, values: ['"é"', undefined] });
      expect(await store.read(9, ['a'])).toEqual({ position: 0, values: [undefined] });
    });

    test('stops a read before the first value that does not fit', async () => {
      const long = 'x'.repeat(100_000);
      await commit(7, 0, 1, { rows: Object.entries({ a: '12', long, z: '3' }) });
      const read = async (keys, maxBytes) => (await store.read(7, keys, maxBytes)).values;
      expect(await read(['a', 'none', 'long', 'z'], 50_000)).toEqual(['12', undefined]);
      expect(await read(['a', 'long', 'z'], 100_003)).toEqual(['12', long, '3']);
      expect(await store.read(7, ['long', 'a'], 10)).toEqual({ position: 1, values: [] });
    });

    test('keeps keys apart that differ after a NUL', async () => {
      await commit(5, 0, 1, {
        rows: [
          ['t\0a', '1'],
          ['t\0b', '2'],
        ],
      });
      expect((await store.read(5, ['t\0a', 't\0b', 't'])).values).toEqual(['1', '2', undefined]);
    });

    test('lets one of two commits from the same position through, and only its notice', async () => {
      const notices = [];
      const stop = store.subscribe((notice) => notices.push(notice));
      const results = await Promise.all(
        ['x', 'y'].map((name) => commit(1, 0, 1, { rows: [[name, '1']], addEntries: [name], notice: name })),
      );
      await commit(1, 1, 2, { notice: 'last' });
      expect(results).toEqual([true, false]);
      expect((await store.read(1, ['x', 'y'])).values).toEqual(['1', undefined]);
      await expect.poll(() => notices).toEqual(['x', 'last']);
      stop();
    });

    test('scans marks in order, between exclusive bounds', async () => {
      await commit(2, 0, 1, { addEntries: ['i/3', 'i/1', 'i/2', 'i/4', 'j/1'] });
      await commit(2, 1, 2, { removeEntries: ['i/3'] });
      expect(await store.scan(2, { after: 'i/1', before: 'j/1', limit: 9 })).toEqual(['i/2', 'i/4']);
      expect(await store.scan(2, { after: 'i/', before: 'i/~', limit: 2, reverse: true })).toEqual(['i/4', 'i/2']);
    });

    test('keeps a commit’s copies apart from its rows', async () => {
      await commit(6, 0, 1, { rows: [['a', '1']], addEntries: ['e'], copies: [['copy[1]', 'é']] });
      expect(await store.read(6, ['a', 'copy[1]'])).toEqual({ position: 1, values: ['1', undefined] });
    });

    test('takes a commit of 10,000 rows', async () => {
      const keys = Array.from({ length: 10_000 }, (_, n) => `k${n}`);
      await commit(3, 0, 1, { rows: keys.map((key) => [key, key]), addEntries: keys });
      expect((await store.read(3, keys)).values).toEqual(keys);
      expect(await store.scan(3, { after: 'k', before: 'l', limit: 20_000 })).toHaveLength(10_000);
    });
  });
}
