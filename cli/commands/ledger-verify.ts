import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkBundleFiles, openBundle } from '../../audit/export/bundle.ts';
import { isFile } from '../../audit/export/folder.ts';
import { verifyExport } from '../../audit/export/verify.ts';
import { shardName } from '../../core/proofs/checkpoint.ts';
import { ProofError, type Verifier } from '../../core/proofs/note.ts';
import { countLines } from '../ledger/contents.ts';
import { givenKeys } from '../ledger/keys.ts';
import { print, UsageError, type JsonOption } from '../output.ts';

const OLDER_KEY = 'It is signed only by an older key of those given. Do not trust that if the key may have leaked.';

interface VerifyOptions extends JsonOption {
  key: string;
  since?: string;
  report?: string;
}

/** On standard error: one line that is drawn again on a terminal, and elsewhere a line now and then. */
function progressLine(): { show(done: number, total: number): void; end(): void } {
  const { stderr } = process;
  let shownAt = Date.now();
  return {
    show(done, total) {
      if (Date.now() - shownAt < (stderr.isTTY ? 200 : 2000)) return;
      shownAt = Date.now();
      const line = `Checked ${done} of ${total} records (${Math.floor((100 * done) / total)}%)`;
      stderr.write(stderr.isTTY ? `\r${line}` : `${line}\n`);
    },
    end: () => void (stderr.isTTY && stderr.write('\r\x1b[K')),
  };
}

async function verifyFolder(options: VerifyOptions, folder: string, verifiers: Verifier[]): Promise<void> {
  const { since } = options;
  // A subject's export is a folder of bundles.
  const bundle = [folder, join(folder, 'task-1')].map((own) => join(own, 'evidence.json')).find(isFile);
  if (bundle && !existsSync(join(folder, shardName(0)))) throw new UsageError(`For a bundle, give ${bundle}`);
  if (options.report !== undefined) throw new UsageError('--report is for an evidence bundle, and this is a folder');
  const progress = progressLine();
  const verified = await verifyExport(folder, verifiers, { since, onProgress: progress.show }).finally(progress.end);
  const completeness = since
    ? `It extends ${since}: nothing recorded by then has been changed or removed.`
    : 'Completeness is unproven: the key’s holder could have signed another history. Give --since with earlier checkpoints.';
  print(
    options,
    { ok: true, ...verified, completeness },
    `OK: ${verified.records} records in ${verified.shards} shard(s) verify.`,
    ...countLines(verified.contents),
    completeness,
    ...(verified.newest_key ? [] : [OLDER_KEY]),
  );
}

async function verifyBundle(options: VerifyOptions, path: string, verifiers: Verifier[]): Promise<void> {
  if (options.since !== undefined) throw new UsageError('--since is for an export, and this is an evidence bundle');
  const { evidence, newest_key } = openBundle(path, verifiers);
  const contents = await checkBundleFiles(path, evidence);
  if (options.report !== undefined) {
    const { reportOf } = await import('../../audit/report/report.ts');
    writeFileSync(options.report, reportOf(evidence, verifiers), { mode: 0o600 });
  }
  const { task_id, checkpoint, records } = evidence;
  const completeness = `That the task had no other record by then (${checkpoint.size} in its shard) is the signer’s word.`;
  print(
    options,
    { ok: true, task_id, shard: checkpoint.shard, records: records.length, newest_key, contents, completeness },
    `OK: ${records.length} records of task ${task_id} are in the signed ledger.`,
    ...countLines(contents),
    completeness,
    ...(newest_key ? [] : [OLDER_KEY]),
  );
}

export async function verify(options: VerifyOptions, path: string): Promise<void> {
  const verifiers = givenKeys(options.key);
  if (!existsSync(path)) throw new UsageError(`There is no folder or file ${path}`);
  try {
    if (isFile(path)) await verifyBundle(options, path, verifiers);
    else await verifyFolder(options, path, verifiers);
  } catch (error) {
    if (!(error instanceof ProofError)) throw error;
    print(options, { ok: false, shard: error.shard, seq: error.seq, error: error.message }, `FAILED: ${error.message}`);
    process.exitCode = 1;
  }
}
