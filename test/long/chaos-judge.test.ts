// A chaos run that finds nothing means something only if its judge can find each fault.
import { expect, test } from 'vitest';
import { judge } from '../chaos/judge.ts';

const ENDING = { status: 'completed', rationale: 'r' };

function verdict({ story = {}, recorded = {}, answers = ['r'], calls = 1 }) {
  const stories = new Map([['t', { kind: 'escalate', request_id: 'id', result: ENDING, ...story }]]);
  const told = { stories, accepted: new Map([['id', answers]]), callsAbout: () => calls };
  return judge(told, new Map([['t', { ids: ['id'], endings: [ENDING], lateMs: [5], ...recorded }]])).join();
}

const SHOWN = { title: 'T', rationale: 'r', erased: false, hasPointer: false };
const GONE = { ...SHOWN, title: '[erased]', rationale: '[erased]', erased: true };
const withVault = (custody, recorded = { title: (custody.last ?? SHOWN).title }) => ({
  story: { custody: { title: 'T', first: SHOWN, last: SHOWN, ...custody } },
  recorded,
});

test.each([{}, { last: undefined }, { erasure: 'acknowledged', last: GONE }, { held: true, erasure: 'on_hold' }])(
  'a sound story with a vault passes: %j',
  (custody) => expect(verdict(withVault(custody))).toBe(''),
);

test('a sound story passes', () => expect(verdict({})).toBe(''));

test.each([
  ['showed a pointer', withVault({ first: { ...SHOWN, hasPointer: true } })],
  ['without its contents', withVault({ first: GONE })],
  ['was held', withVault({ held: true, erasure: 'acknowledged', last: GONE })],
  ['nobody erased', withVault({ last: GONE })],
  ['still be read', withVault({ erasure: 'acknowledged' })],
  ['nobody erased', withVault({ last: undefined }, { title: '[damaged]' })],
  ['still be read', withVault({ erasure: 'acknowledged', last: GONE }, { title: 'T' })],
  ['lost an answer', withVault({}, { title: 'T', endings: [{ ...ENDING, rationale: 'other' }] })],
  ['was lost', { recorded: { ids: [] } }],
  ['made 2 handoffs', { recorded: { ids: ['id', 'id'] } }],
  ['settled twice', { recorded: { endings: [ENDING, ENDING] } }],
  ['settled twice', { answers: ['r', 'other'] }],
  ['lost an answer', { answers: ['other'] }],
  ['made 2 calls', { calls: 2 }],
  ['forgot its deadline', { recorded: { lateMs: [] } }],
  ['early', { recorded: { lateMs: [-1] } }],
  ['no result', { story: { result: undefined } }],
  ['not the ledger’s ending', { story: { result: { status: 'expired' } } }],
])('it finds "%s"', (breach, change) => expect(verdict(change)).toContain(breach));
