// One task's records: bare, or as a bundle that verifies alone.
import { Readable } from 'node:stream';
import { partitionOfTask } from '../../core/handoffs/ids.ts';
import type { Span } from '../../core/proofs/chain.ts';
import { readCheckpoint, type Checkpoint } from '../../core/proofs/checkpoint.ts';
import { EVIDENCE_FORMAT, statementText } from '../../core/proofs/evidence.ts';
import { Frontier, leafHash } from '../../core/proofs/merkle.ts';
import { signNote } from '../../core/proofs/note.ts';
import { receiptText } from '../../core/proofs/receipt.ts';
import { policyIndexKey, seqOfLine } from '../../core/proofs/record.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Catalog } from './catalog.ts';
import type { CheckpointSigner } from './checkpoint-signer.ts';
import type { Ledger } from './ledger.ts';
import { inclusionProof } from './prover.ts';
import type { LedgerShard } from './shard.ts';

const SPANS_AT_ONCE = 1000;

function* spansOf(catalog: Catalog, taskId: string, size: number): Generator<Span> {
  for (let from = 0, spans; (spans = catalog.spansOf(taskId, from, SPANS_AT_ONCE)).length > 0;) {
    for (const span of spans) {
      if (span.seq >= size) return;
      yield span;
      from = span.seq + 1;
    }
  }
}

export async function taskRecords({ catalog, shards }: Ledger, taskId: string, policies = false): Promise<Readable> {
  const index = partitionOfTask(taskId, shards.length);
  const shard = shards[index] as LedgerShard;
  const { size } = await shard.caughtUp();
  const spans = policies ? withPolicies(catalog, taskId, { shard: index, size }) : spansOf(catalog, taskId, size);
  async function* chunks(): AsyncGenerator<Buffer> {
    for (const { start, length } of spans) yield await shard.files.recordsAt(start, length);
  }
  return Readable.from(chunks(), { objectMode: false });
}

/** The task's spans, and before each the last change of policy, once. */
function* withPolicies(
  catalog: Catalog,
  taskId: string,
  { shard, size }: Pick<Checkpoint, 'shard' | 'size'>,
): Generator<Span> {
  const policies = spansOf(catalog, policyIndexKey(shard), size);
  let next = policies.next();
  for (const span of spansOf(catalog, taskId, size)) {
    let inForce: Span | undefined;
    for (; !next.done && next.value.seq < span.seq; next = policies.next()) inForce = next.value;
    if (inForce) yield inForce;
    yield span;
  }
}

async function* bundleText(ledger: Ledger, task_id: string, head: Checkpoint): AsyncGenerator<string> {
  const shard = ledger.shards[head.shard] as LedgerShard;
  const tree = new Frontier();
  yield `${JSON.stringify({ format: EVIDENCE_FORMAT, task_id, checkpoint: head.note }).slice(0, -1)},"records":[`;
  for (const { start, length } of withPolicies(ledger.catalog, task_id, head)) {
    for (const line of (await shard.files.recordsAt(start, length)).toString().slice(0, -1).split('\n')) {
      const seq = seqOfLine(line);
      const receipt = receiptText(seq, await inclusionProof(shard, seq, head.size), head.note);
      yield `${tree.size > 0 ? ',' : ''}\n${JSON.stringify({ line, receipt })}`;
      tree.push(leafHash(line));
    }
  }
  const statement = signNote(statementText(task_id, head, tree), ...ledger.keyring.signers);
  yield `\n],"statement":${JSON.stringify(statement)}}\n`;
}

/** It is written as it is sent, so a long task costs the server no memory. */
export async function taskEvidence(ledger: Ledger, taskId: string): Promise<Readable> {
  const checkpointSigner = ledger.checkpointSigners[partitionOfTask(taskId, ledger.shards.length)] as CheckpointSigner;
  const head = readCheckpoint((await checkpointSigner.sign()).checkpoint);
  if (spansOf(ledger.catalog, taskId, head.size).next().done) {
    throw new PassdownError('not_found', 'The ledger has no record of this task');
  }
  return Readable.from(bundleText(ledger, taskId, head), { objectMode: false });
}
