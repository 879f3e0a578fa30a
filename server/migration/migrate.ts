// `passdown migrate`: every refusal comes before the first write.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readNotes } from '../../bus/log/installation-notes.ts';
import { requireRecordsFit, streamsOf, type OnProgress } from '../../bus/migration/copy-log.ts';
import { carryOut, stageOf } from '../../bus/migration/move.ts';
import { lastLoggedPolicy } from '../../bus/policy-history.ts';
import type { Closable } from '../../bus/ports.ts';
import { Fatal, realRuntime } from '../../bus/runtime.ts';
import { badSetting, type Environment } from '../../bus/settings.ts';
import { clusterSettingsOf } from '../settings.ts';
import { openCluster, requireRoom, requireSameLayout } from './cluster.ts';
import { openFolder } from './folder.ts';
import { neededKeys, secretNotes, type NeededKey } from './keys.ts';

export interface Migrated {
  installation: string;
  partitions: number;
  from: string;
  to: string;
  /** False if an earlier run had finished. */
  changed: boolean;
  /** By topic. */
  records: Record<string, number>;
  /** `new` if the policy asks for a vault, and nothing has been put in it yet. */
  vault: 'moved' | 'new' | 'none';
  keys: NeededKey[];
  /** The file of kept addresses, if there is one. */
  addresses?: string;
}

export async function migrateFolder(data: string, env: Environment, onProgress: OnProgress): Promise<Migrated> {
  const settings = clusterSettingsOf(env);
  if (!settings) throw badSetting('PASSDOWN_KAFKA_BROKERS', 'is required: it names the cluster to move to');
  const runtime = realRuntime();
  const parts: Closable[] = [];
  const own = <T extends Closable>(part: T): T => (parts.unshift(part), part);
  try {
    const from = own(await openFolder(data));
    const { installation } = from;
    requireSameLayout(installation, env);
    const notes = await readNotes(from.log);
    const keys = await neededKeys(from, notes, env);
    const hasVault = (await from.vault?.header()) !== undefined;
    const vault = hasVault ? 'moved' : (await lastLoggedPolicy(from.log))?.vault ? 'new' : 'none';
    const to = await openCluster(settings, env, runtime, own);
    if (vault !== 'none' && !to.vault)
      throw badSetting('PASSDOWN_VAULT_URL', 'is required, because this installation has a vault');

    const move = { from, to, runtime, onProgress };
    const changed = (await stageOf(move)) !== 'finished';
    const streams = await streamsOf(from.log, installation.partitions);
    if (changed) {
      await requireRecordsFit(from.log, streams, await requireRoom(settings, to.log, installation), onProgress);
      await carryOut(move, secretNotes(from, notes)).catch((error: Error) => {
        if (error instanceof Fatal) throw error;
        throw new Error(`The move was cut short: ${error.message}. Nothing is lost. Run this command again`);
      });
    }
    const records: Migrated['records'] = {};
    for (const { topic, end } of streams) records[topic] = (records[topic] ?? 0) + end;
    const addresses = [join(from.name, 'addresses.json')].find(existsSync);
    const { id, partitions } = installation;
    return { installation: id, partitions, from: from.name, to: to.name, changed, records, vault, keys, addresses };
  } finally {
    for (const part of parts) await part.close();
  }
}
