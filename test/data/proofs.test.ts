import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Frontier, leafHash } from '../../core/proofs/merkle.ts';
import { openNote, parseVerifierKey } from '../../core/proofs/note.ts';
import { provesConsistency, provesInclusion } from '../../core/proofs/paths.ts';
import { dataFile } from '../support/data.ts';

const vectors = (...parts) => JSON.parse(readFileSync(dataFile(...parts), 'utf8'));
const bytes = (base64) => Buffer.from(base64 ?? '', 'base64');

test('the RFC 6962 leaf hashes and roots', () => {
  const { leafInputsHex, leafHashesHex, rootsBySizeHex } = vectors('rfc6962', 'tree.json');
  const leaves = leafInputsHex.map((hex) => leafHash(Buffer.from(hex, 'hex')));
  expect(leaves.map((leaf) => leaf.toString('hex'))).toEqual(leafHashesHex);
  const tree = new Frontier();
  const roots = [tree.root(), ...leaves.map((leaf) => (tree.push(leaf), tree.root()))];
  expect(roots.map((root) => root.toString('hex'))).toEqual(rootsBySizeHex);
});

test.each(vectors('rfc6962', 'inclusion.json'))('$file', ({ leafIdx, treeSize, root, leafHash, proof, wantErr }) => {
  const head = { size: treeSize, root: bytes(root) };
  expect(provesInclusion(bytes(leafHash), leafIdx, head, (proof ?? []).map(bytes))).toBe(!wantErr);
});

test.each(vectors('rfc6962', 'consistency.json'))('$file', ({ size1, size2, root1, root2, proof, wantErr }) => {
  const [older, newer] = [
    { size: size1, root: bytes(root1) },
    { size: size2, root: bytes(root2) },
  ];
  expect(provesConsistency(older, newer, (proof ?? []).map(bytes))).toBe(!wantErr);
});

test.each(vectors('signed-note', 'notes.json'))('the signed note of $source', ({ vkey, note }) => {
  const keys = [parseVerifierKey(vkey)];
  expect(openNote(note, keys)).toBe(note.slice(0, note.indexOf('\n\n') + 1));
  expect(() => openNote(`x${note}`, keys)).toThrow('bad signature');
});
