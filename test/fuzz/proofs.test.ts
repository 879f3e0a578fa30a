import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { verifyExport } from '../../audit/export/verify.ts';
import { canonical } from '../../core/engine/canonical.ts';
import { propose, readCommand } from '../../core/engine/decisions.ts';
import { Fatal } from '../../core/engine/fatal.ts';
import { readDecision, readDecisionBytes } from '../../core/engine/winners.ts';
import { openToken, signToken } from '../../core/installation/tokens.ts';
import { checkpointText, openCheckpoint } from '../../core/proofs/checkpoint.ts';
import { Frontier, leafHash } from '../../core/proofs/merkle.ts';
import { parseVerifierKeys, ProofError, signerOf, signNote } from '../../core/proofs/note.ts';
import { openReceipt, receiptText } from '../../core/proofs/receipt.ts';
import { checkRecord, recordLine } from '../../core/proofs/record.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { Partition } from '../support/partition.ts';
import { scratch } from '../support/site.ts';
import { forEachInput, mutateBytes, mutateValue, unlessRefused } from './mutate.ts';

const signer = signerOf('passdown/fuzz', Buffer.alloc(32, 1));
const partition = new Partition('agents: { a: {} }\nhumans: { ann: {} }\nfallback: { human: ann }');
const decided = partition.request({ task_id: 'tâche 😀' });
const tree = new Frontier();
const lines = [];
for (const event of decided.events.slice(0, 2)) {
  lines.push(recordLine(canonical(event), lines.length, lines.length > 0 ? JSON.parse(lines[0]).hash : null).line);
  tree.push(leafHash(lines.at(-1)));
}
const head = { installation: 'fuzz', shard: 0, shards: 1, size: 2, root: tree.root() };
const note = signNote(checkpointText(head), signer);
const damaged = (text) => (dice) => mutateBytes(dice, text).toString();

const folder = scratch();
afterAll(() => rmSync(folder, { recursive: true }));

test('a damaged checkpoint is refused, or still says what was signed', async () => {
  expect(openCheckpoint(note, [signer])).toMatchObject(head);
  await forEachInput(1500, damaged(note), (text) => {
    expect(unlessRefused(ProofError, () => openCheckpoint(text, [signer])) ?? head).toMatchObject(head);
  });
});

test('a damaged verifier key is refused, or is still the same key', async () => {
  await forEachInput(2000, damaged(signer.verifierKey), (text) => {
    for (const key of unlessRefused(ProofError, () => parseVerifierKeys(text)) ?? []) {
      expect(openCheckpoint(note, [key])).toMatchObject(head);
    }
  });
});

test('a damaged receipt proves nothing else', async () => {
  const receipt = receiptText(1, [leafHash(lines[0]).toString('base64')], note);
  expect(openReceipt(lines[1], receipt, [signer]).seq).toBe(1);
  await forEachInput(1500, damaged(receipt), (text) => {
    const opened = unlessRefused(ProofError, () => openReceipt(lines[1], text, [signer]));
    if (opened) expect(opened).toMatchObject({ seq: 1, checkpoint: head });
  });
});

test('a record is refused after any change', async () => {
  const reshaped = (dice) => JSON.stringify(mutateValue(dice, JSON.parse(lines[0])));
  const odd = (dice) => JSON.stringify(mutateValue(dice, 0));
  await forEachInput(
    4000,
    (dice) => dice.pick([damaged(lines[0]), damaged(lines[0]), reshaped, reshaped, odd])(dice),
    (line) => expect(unlessRefused(ProofError, () => checkRecord(line, 0, null)) !== undefined).toBe(line === lines[0]),
  );
});

test('an export is refused after any change to its records', async () => {
  const records = Buffer.from(`${lines.join('\n')}\n`);
  mkdirSync(join(folder, 'shard-0000'));
  writeFileSync(join(folder, 'shard-0000', 'checkpoint'), note);
  const verifies = (bytes) => {
    writeFileSync(join(folder, 'shard-0000', 'records.jsonl'), bytes);
    return verifyExport(folder, signer).then(
      () => true,
      (error) => (expect(error).toBeInstanceOf(ProofError), false),
    );
  };
  expect(await verifies(records)).toBe(true);
  await forEachInput(
    300,
    (dice) => mutateBytes(dice, records),
    async (bytes) => expect(await verifies(bytes)).toBe(bytes.equals(records)),
  );
});

test('a damaged record on the events topic is skipped, or holds the same decision', async () => {
  const record = { offset: 9, timeMs: partition.nowMs, text: decided.text, command: readCommand(decided.text) };
  const { text } = propose(partition.state, partition.tip, record);
  const original = readDecision(text);
  const bare = (some) => some.replaceAll('\n', '');
  await forEachInput(3000, damaged(text), (changed) => {
    // Line breaks are outside the hash. The log's own checksum covers them.
    if (bare(changed) !== bare(text)) expect(readDecision(changed) ?? original).toEqual(original);
  });
});

test('a record on the events topic is read alike as text and as bytes', async () => {
  const record = Buffer.from(decided.text);
  const brokenAnywhere = (dice) => {
    const cut = dice.between(0, record.length);
    return Buffer.concat([record.subarray(0, cut), Buffer.from('\n'), record.subarray(cut)]);
  };
  const gist = (decision, events) => decision && [decision.hash, decision.prev_hash, decision.time, events.join('\n')];
  await forEachInput(
    1000,
    (dice) => dice.pick([() => record, brokenAnywhere, () => mutateBytes(dice, record)])(dice),
    (bytes) => {
      const asText = unlessRefused(Fatal, () => readDecision(bytes.toString()));
      const asBytes = unlessRefused(Fatal, () => readDecisionBytes(bytes));
      expect(gist(asBytes, asBytes?.eventBytes)).toEqual(gist(asText, asText?.eventTexts));
    },
  );
});

test('a damaged token is refused', async () => {
  const key = Buffer.alloc(32, 2);
  const token = signToken(key, { kind: 'agent', id: 'a', token_id: 'one' });
  await forEachInput(2000, damaged(token), (text) => {
    expect(unlessRefused(PassdownError, () => openToken(key, text)) !== undefined).toBe(text === token);
  });
});
