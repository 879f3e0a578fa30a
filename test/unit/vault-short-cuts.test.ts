// What saves the vault time must give what the long way gives.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Contents } from '../../bus/vault/contents.ts';
import { RecentContents } from '../../bus/vault/recent-contents.ts';
import { sha256 } from '../../core/engine/canonical.ts';
import { allPointersIn } from '../../core/proofs/contents.ts';
import { addressOf, pointerTo, shortHashOf } from '../../core/vault/pointers.ts';
import { Unsettled } from '../../services/router/unsettled.ts';

const SCOPE = 'a'.repeat(24);
const contentOf = (value) => ({ salt: '0'.repeat(32), text: JSON.stringify(value) });
const sealedOf = (value, row) => [pointerTo(SCOPE, contentOf(value), row), contentOf(value)];

describe('a view that is opened as JSON', () => {
  const TEXTS = ['Ada', 'a "quote" and a \\', '$& $1', 'sealed: with wax', { 2: 'b', a: [null] }, 'x'.repeat(5000)];
  const texts = TEXTS.map((value, index) => sealedOf(value, index % 2 ? '1'.repeat(16) : undefined));
  const lists = [['txn://1', 'txn://2'], ['txn://2', 'sealed:crate'], []].map((value) => sealedOf(value));
  const all = new Map([...texts, ...lists]);

  const pointer = fc.constantFrom(...texts.map(([own]) => own));
  const sentence = fc
    .tuple(fc.constantFrom('', 'Said "', '\\', 'Said '), pointer, fc.constantFrom('', '"', '":', '.'))
    .map((parts) => parts.join(''));
  const text = fc.oneof({ weight: 12, arbitrary: pointer }, sentence, fc.constantFrom('plain', 'sealed:', '"sealed:"'));
  const links = fc.constantFrom(...lists.map(([own]) => own), ['txn://2', 'txn://3'], undefined);
  const context = fc.record({ salt: fc.oneof(pointer, fc.constant('5a17')), summary: text, pointers: links });
  const view = fc
    .record({
      title: text,
      metadata: fc.oneof({ weight: 9, arbitrary: text }, fc.dictionary(pointer, text, { maxKeys: 1 })),
      contexts: fc.option(fc.array(context, { minLength: 1, maxLength: 3 })),
    })
    .map(({ contexts, ...rest }) => ({
      ...rest,
      pointers: contexts ? [...new Set(contexts.flatMap(({ pointers }) => pointers ?? []))] : undefined,
      hops: contexts?.map((context) => ({ context })) ?? [{}],
    }));
  const some = fc.oneof({ weight: 3, arbitrary: fc.constant([]) }, fc.subarray([...all.keys()]));

  test('is the same value as the opened view, whatever is at hand or erased', async () => {
    let shortCuts = 0;
    const property = fc.asyncProperty(view, some, some, async (handoff, unread, erased) => {
      const vault = {
        get: async (pointers) => pointers.map((own) => (erased.includes(own) ? 'erased' : all.get(own))),
      };
      const contents = new Contents(vault, { monotonic: () => 0 }, { on() {} });
      await contents.read([...all.keys()].filter((own) => !unread.includes(own)));
      const record = { type: 'handoff.result', event_id: 'e', handoff };
      const recordJson = contents.agentJson(record);
      const json = await contents.viewJson(handoff);
      const expected = JSON.parse(JSON.stringify(await contents.agentRecord(record)));
      expect(JSON.parse(json)).toEqual(expected.handoff);
      if (recordJson === undefined) return;
      shortCuts++;
      expect(JSON.parse(recordJson)).toEqual(expected);
    });
    const quoted = { title: `Said "${texts[0][0]}`, hops: [] };
    await fc.assert(property, { seed: 16, numRuns: 600, examples: [[quoted, [], []]] });
    expect([shortCuts > 100, shortCuts < 500]).toEqual([true, true]);
  });
});

describe('the recent contents', () => {
  test('never give one pointer’s value for another with the same short hash', () => {
    const [pointer, content] = sealedOf('Ada');
    const other = pointer.replace(SCOPE, 'b'.repeat(24));
    const cache = new RecentContents(10_000);
    cache.set(pointer, content, 0, 10);
    expect(shortHashOf(other)).toBe(shortHashOf(pointer));
    expect([cache.get(pointer, 0), cache.get(other, 0)]).toEqual([content, undefined]);
  });

  test('keep a value for at least half its time, and never past it', () => {
    const cache = new RecentContents(1e6);
    const values = Array.from({ length: 40 }, (_, second) => sealedOf(second));
    for (const [now, [pointer, content]] of values.entries()) {
      cache.set(pointer, content, now, now + 10);
      const ages = values.flatMap(([own], second) => (cache.get(own, now) ? now - second : []));
      expect(Math.max(...ages)).toBeLessThan(10);
      expect(ages.length).toBeGreaterThanOrEqual(Math.min(now + 1, 5));
    }
  });

  test('are not pushed out by a value that came late', () => {
    const [fresh, late] = [sealedOf('fresh'), sealedOf('late')];
    const cache = new RecentContents(1e6);
    cache.set(...fresh, 9, 19);
    cache.set(...late, 9, 10);
    expect([cache.get(fresh[0], 12), cache.get(late[0], 12)]).toEqual([fresh[1], undefined]);
  });

  test('hold the newest values, within their bound', () => {
    const cache = new RecentContents(100_000);
    const values = Array.from({ length: 500 }, (_, index) => sealedOf(`${index}`.padEnd(1000)));
    for (const [pointer, content] of values) cache.set(pointer, content, 0, 10);
    const kept = values.filter(([pointer]) => cache.get(pointer, 0));
    expect([kept.length > 30, kept.length < 100]).toEqual([true, true]);
    expect(kept).toEqual(values.slice(-kept.length));
  });
});

describe('the decisions that are handed to the keeper', () => {
  const decisionAt = (offset) => {
    const row = sha256(`${offset}`).slice(0, 16);
    const pointers = [['title', row], ['summary', row], ['argument'], ['x'.repeat(5000)], ['salt', row]].map(
      ([value, own]) => sealedOf([offset, value], own)[0],
    );
    const [type, file] = [offset % 7 ? 'handoff.accepted' : 'task.erased', `att_${SCOPE}_${sha256(row)}`];
    const lookalike = pointers[0].replace(SCOPE, 'Z'.repeat(24));
    const why = `Said ${sealedOf(offset)[0]}: no ${sealedOf(offset, sha256(row).slice(0, 16))[0]}s`;
    return JSON.stringify({ offset, lookalike, pointers, why, file, type });
  };
  const decisions = Array.from({ length: 130 }, (_, offset) => decisionAt(offset));
  const rowsIn = (texts) =>
    new Set(texts.flatMap(allPointersIn).map((own) => (own.startsWith('att_') ? own : addressOf(own).digest)));
  const step = fc.record({ count: fc.integer({ min: 1, max: 4 }), own: fc.nat(4), lag: fc.option(fc.nat(5)) });

  test('name every row and every erasure of the records that they stand for, and none past the store', () => {
    let handedOn = 0;
    const property = fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
      const unsettled = new Unsettled();
      let [tail, position] = [0, 0];
      for (const { count, own, lag } of steps) {
        if (own > 0) unsettled.add(tail, decisions.slice(tail, tail + count));
        tail += count;
        if (lag === null || position >= tail - lag) continue;
        const taken = unsettled.take(position, tail - lag);
        if (taken) {
          handedOn++;
          expect([taken.end > position, taken.end <= tail - lag]).toEqual([true, true]);
          const [records, rows] = [decisions.slice(position, taken.end), rowsIn(taken.texts)];
          expect([...rowsIn(records)].filter((row) => !rows.has(row))).toEqual([]);
          expect(taken.texts).toEqual(expect.arrayContaining(records.filter((text) => text.includes('task.erased'))));
        }
        position = taken?.end ?? position + 1;
      }
    });
    fc.assert(property, { seed: 16, numRuns: 100 });
    expect(handedOn).toBeGreaterThan(50);
  });

  test('are let go while the keeper takes none', () => {
    const unsettled = new Unsettled();
    for (let offset = 0; offset < 2000; offset++) unsettled.add(offset, [decisions[1]]);
    expect([unsettled.take(0, 2000), unsettled.take(1999, 2000)?.end]).toEqual([undefined, 2000]);
  });
});
