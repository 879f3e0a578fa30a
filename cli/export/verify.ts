// Checks an export offline, in memory that does not grow with it.
import { isUtf8 } from 'node:buffer';
import { createReadStream, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCheckpoint, shardName, type Checkpoint } from '../../core/proofs/checkpoint.ts';
import { Frontier, leafHash } from '../../core/proofs/merkle.ts';
import { openNote, ProofError, type Verifier } from '../../core/proofs/note.ts';
import { checkRecord } from '../../core/proofs/record.ts';
import { MAX_RECORD_BYTES } from '../../schemas/limits.ts';
import { UsageError } from '../output.ts';

function at<T>(place: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof ProofError ? new ProofError(`${place} ${error.message}`) : error;
  }
}

/** Every shard's signed checkpoint. The first one says how many there must be. */
function checkpointsOf(folder: string, verifier: Verifier): Checkpoint[] {
  if (!existsSync(folder)) throw new UsageError(`There is no folder ${folder}`);
  const checkpoints: Checkpoint[] = [];
  for (let shard = 0; shard < (checkpoints[0]?.shards ?? 1); shard++) {
    const path = join(folder, shardName(shard), 'checkpoint');
    if (!existsSync(path)) throw new ProofError(`${shardName(shard)} is missing: there is no ${path}`);
    const checkpoint = at(path, () => readCheckpoint(openNote(readFileSync(path, 'utf8'), [verifier])));
    const first = checkpoints[0] ?? checkpoint;
    if (
      checkpoint.shard !== shard ||
      checkpoint.installation !== first.installation ||
      checkpoint.shards !== first.shards
    ) {
      throw new ProofError(`${path} is the checkpoint of another shard or installation`);
    }
    checkpoints.push(checkpoint);
  }
  const extra = readdirSync(folder).find(
    (name) => /^shard-\d+$/.test(name) && Number(name.slice(6)) >= checkpoints.length,
  );
  if (extra) throw new ProofError(`${extra} is covered by no checkpoint`);
  return checkpoints;
}

async function* linesOf(path: string): AsyncGenerator<Buffer[]> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of createReadStream(path, { highWaterMark: 1024 * 1024 })) {
    rest = Buffer.concat([rest, chunk as Buffer]);
    const lines: Buffer[] = [];
    for (let end; (end = rest.indexOf(0x0a)) >= 0; rest = rest.subarray(end + 1)) lines.push(rest.subarray(0, end));
    yield lines;
    if (rest.length > MAX_RECORD_BYTES) break;
  }
  if (rest.length > 0) throw new ProofError(`${path} has a line that does not end`);
}

async function verifyShard(folder: string, checkpoint: Checkpoint, older: Checkpoint | undefined): Promise<void> {
  const name = shardName(checkpoint.shard);
  const path = join(folder, name, 'records.jsonl');
  if (!existsSync(path)) throw new ProofError(`${name} has no records.jsonl`);
  if (older && older.size > checkpoint.size)
    throw new ProofError(`${name} has shrunk from ${older.size} to ${checkpoint.size} records`);
  const tree = new Frontier();
  let previous: string | null = null;
  for await (const lines of linesOf(path)) {
    for (const line of lines) {
      previous = at(`${name}, record ${tree.size}`, () => {
        if (tree.size === checkpoint.size) throw new ProofError('is past the checkpoint');
        if (!isUtf8(line)) throw new ProofError('is not UTF-8');
        return checkRecord(line.toString(), tree.size, previous).hash;
      });
      tree.push(leafHash(line));
      if (tree.size === older?.size && !tree.root().equals(older.root)) {
        throw new ProofError(
          `${name} was rewritten: its first ${older.size} records are not those of the older checkpoint`,
        );
      }
    }
  }
  if (tree.size < checkpoint.size)
    throw new ProofError(`${name}, record ${tree.size} is missing: the checkpoint has ${checkpoint.size}`);
  if (!tree.root().equals(checkpoint.root))
    throw new ProofError(`${name} was rewritten: its records do not give the signed root`);
}

/** Rejects with a ProofError that names the shard and the first bad record. */
export async function verifyExport(
  folder: string,
  verifier: Verifier,
  since?: string,
): Promise<{ shards: number; records: number }> {
  const checkpoints = checkpointsOf(folder, verifier);
  const older = since === undefined ? [] : checkpointsOf(since, verifier);
  if (older[0] && (older[0].installation !== checkpoints[0]?.installation || older.length !== checkpoints.length)) {
    throw new ProofError(`${since} is from another installation`);
  }
  for (const checkpoint of checkpoints) await verifyShard(folder, checkpoint, older[checkpoint.shard]);
  return { shards: checkpoints.length, records: checkpoints.reduce((sum, { size }) => sum + size, 0) };
}
