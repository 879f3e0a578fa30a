import { parseVerifierKey, ProofError, type Verifier } from '../../core/proofs/note.ts';
import { verifyExport } from '../export/verify.ts';
import { print, UsageError, type JsonOption } from '../output.ts';

export async function verify(options: JsonOption & { key: string; since?: string }, folder: string): Promise<void> {
  let verifier: Verifier;
  try {
    verifier = parseVerifierKey(options.key);
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
  try {
    const { shards, records } = await verifyExport(folder, verifier, options.since);
    const completeness = options.since
      ? `It extends ${options.since}: nothing recorded by then has been changed or removed.`
      : 'Completeness is unproven: the key’s holder could have signed another history. Give --since with an earlier export.';
    print(
      options,
      { ok: true, shards, records, completeness },
      `OK: ${records} records in ${shards} shard(s) verify.`,
      completeness,
    );
  } catch (error) {
    if (!(error instanceof ProofError)) throw error;
    print(options, { ok: false, error: error.message }, `FAILED: ${error.message}`);
    process.exitCode = 1;
  }
}
