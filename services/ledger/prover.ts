// A shard's files hold every complete subtree's hash, so a proof takes a logarithmic number of reads.
import { consistencyRanges, inclusionRanges, type Range } from '../../core/proofs/paths.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { LedgerShard } from './shard.ts';

/** Another replica may have signed a size that this one has yet to reach. */
async function requireSize(shard: LedgerShard, size: number, path: string): Promise<void> {
  const held = size <= shard.head.size ? size : (await shard.caughtUp()).size;
  if (size > held) throw new PassdownError('invalid_request', `${path} is above the shard’s ${held} records`, { path });
}

async function hashesOf(shard: LedgerShard, ranges: Range[]): Promise<string[]> {
  const roots = await Promise.all(ranges.map(([start, end]) => shard.rootOf(start, end)));
  return roots.map((root) => root.toString('base64'));
}

export async function inclusionProof(shard: LedgerShard, seq: number, size: number): Promise<string[]> {
  if (seq >= size) throw new PassdownError('invalid_request', 'seq must be below size', { path: 'seq' });
  await requireSize(shard, size, 'size');
  return hashesOf(shard, inclusionRanges(seq, size));
}

export async function consistencyProof(shard: LedgerShard, from: number, to: number): Promise<string[]> {
  if (from > to) throw new PassdownError('invalid_request', 'from must not be above to', { path: 'from' });
  await requireSize(shard, to, 'to');
  return hashesOf(shard, consistencyRanges(from, to));
}
