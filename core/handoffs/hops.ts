import type { Hop } from '../../schemas/handoff.ts';
import { hashOf } from '../engine/canonical.ts';
import { merged } from '../engine/merged.ts';

export function hopHashOf(hop: Omit<Hop, 'hash'>): string {
  return hashOf(merged(hop, { hash: undefined, context: undefined }));
}

/**
 * True if each hop has the hash that it states, and each context that is shown whole has its `context_hash`.
 * `prev_hash` links a task's hops, so a link may lead to another handoff of the task; the ledger shows those.
 */
export function verifyHops(hops: readonly Hop[]): boolean {
  return hops.every(
    (hop) =>
      hop.hash === hopHashOf(hop) && (hop.context?.salt === undefined || hashOf(hop.context) === hop.context_hash),
  );
}
