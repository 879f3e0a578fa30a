// A receipt is a C2SP tlog-proof: a record's index, its inclusion proof and the checkpoint, in one text.
import { openCheckpoint, type Checkpoint } from './checkpoint.ts';
import { leafHash } from './merkle.ts';
import { ProofError, type Verifier } from './note.ts';
import { decodeHashes, provesInclusion } from './paths.ts';

const HEADER = 'c2sp.org/tlog-proof@v1';

export function receiptText(index: number, proof: readonly string[], note: string): string {
  return [HEADER, `index ${index}`, ...proof, '', note].join('\n');
}

/** Checks that the line is in the signed tree. `opened` is a checkpoint that was verified before, and need not be again. */
export function openReceipt(
  line: string,
  receipt: string,
  verifiers: readonly Verifier[],
  opened?: Checkpoint,
): { seq: number; checkpoint: Checkpoint } {
  const blank = receipt.indexOf('\n\n');
  const [header, indexLine = '', ...hashes] = receipt.slice(0, blank).split('\n');
  if (blank < 0 || header !== HEADER || !/^index (0|[1-9]\d{0,14})$/.test(indexLine)) {
    throw new ProofError('is not a receipt');
  }
  const seq = Number(indexLine.slice('index '.length));
  const note = receipt.slice(blank + 2);
  const checkpoint = note === opened?.note ? opened : openCheckpoint(note, verifiers);
  if (!line.isWellFormed() || !provesInclusion(leafHash(line), seq, checkpoint, decodeHashes(hashes))) {
    throw new ProofError('does not prove the record: one of them was changed');
  }
  return { seq, checkpoint };
}
