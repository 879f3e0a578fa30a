import { replayHistory } from '../../audit/replay/replay.ts';
import type { Difference } from '../../audit/replay/replayer.ts';
import { shardName } from '../../core/proofs/checkpoint.ts';
import { withHistory, type SourceOptions } from '../ledger/replay-sources.ts';
import { print, type JsonOption } from '../output.ts';

const brief = (value: unknown): string => JSON.stringify(value).slice(0, 200);

function differenceLines(difference: Difference): string[] {
  const { shard, command_offset, command = 'no command', at, request_id = '', path, recorded, derived } = difference;
  return [
    `${shardName(shard)}, command ${command_offset} (${command}) at ${at} ${request_id}`.trimEnd(),
    `  ${path}: recorded ${brief(recorded)}, derived ${brief(derived)}`,
  ];
}

export async function replay(options: JsonOption & SourceOptions & { policy?: string }): Promise<void> {
  if (options.policy !== undefined) return (await import('../ledger/what-if.ts')).tryPolicy(options, options.policy);
  const report = await withHistory(options, async (history, source, read) => ({
    ...(await replayHistory(history, undefined, read)),
    source,
  }));
  const { ok, source, decisions, shards, different, differences, not_derived, without_body, erased } = report;
  const read = `${decisions} decisions in ${shards} shard(s), from the ${source}`;
  print(
    options,
    report,
    ...differences.flatMap(differenceLines),
    ok ? `OK: no difference in ${read}.` : `FAILED: ${different} difference(s) in ${read}.`,
    ...(not_derived > 0 ? [`${not_derived} had no command to derive them from.`] : []),
    ...(without_body > 0
      ? [
          `${without_body} changed nothing, so the ledger leaves out their bodies. Their refusals are taken as recorded.`,
        ]
      : []),
    ...(erased > 0 ? [`${erased} need contents that are erased or not at hand, and are taken as recorded.`] : []),
    ...(source === 'export' ? ['Replay checks no hash or signature; `passdown ledger verify` does.'] : []),
  );
  if (!ok) process.exitCode = 1;
}
