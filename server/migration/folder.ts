// A data folder, opened for a move. While it is open, no server can start on it.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readInstallation } from '../../bus/log/installation.ts';
import type { Source } from '../../bus/migration/move.ts';
import type { Closable } from '../../bus/ports.ts';
import { Fatal } from '../../bus/runtime.ts';
import { stampMoved } from '../../bus/sqlite/database.ts';
import { SqliteLog } from '../../bus/sqlite/log.ts';
import { SqliteVault } from '../../bus/sqlite/vault.ts';
import { UsageError } from '../../schemas/usage-error.ts';

function openLog(path: string): SqliteLog {
  try {
    // A folder whose move is refused or undone, also after a kill, is left to the release that wrote it.
    return new SqliteLog(path, { keepsFormat: true });
  } catch (error) {
    const { message } = error as Error;
    throw message.startsWith('Another Passdown process')
      ? new Fatal(`${message}. Stop the running server first`)
      : error;
  }
}

export async function openFolder(data: string): Promise<Source & Closable> {
  const [logPath, vaultPath] = [resolve(data, 'log.db'), resolve(data, 'vault.db')];
  const none = new UsageError(`${data} holds no installation. Give --from the embedded server's --data folder`);
  if (!existsSync(join(data, 'log.db'))) throw none;
  let log: SqliteLog | undefined = openLog(logPath);
  // Damage also rejects the call that meets it.
  const vault = existsSync(vaultPath) ? new SqliteVault(vaultPath, () => {}) : undefined;
  const close = async (): Promise<void> => {
    await vault?.close();
    await log?.close();
  };
  try {
    const installation = await readInstallation(log);
    if (!installation) throw none;
    const folder: Source & Closable = {
      name: resolve(data),
      installation,
      log,
      vault,
      async stamp(moved) {
        await log?.close();
        log = undefined;
        stampMoved(logPath, moved);
        folder.log = log = openLog(logPath);
      },
      close,
    };
    return folder;
  } catch (error) {
    await close();
    throw error;
  }
}
