// A data folder, opened for a move. While it is open, no server can start on it.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readInstallation } from '../../bus/log/installation.ts';
import type { Source } from '../../bus/migration/move.ts';
import type { Closable } from '../../bus/ports.ts';
import { Fatal } from '../../bus/runtime.ts';
import { formatOf, stampFile } from '../../bus/sqlite/database.ts';
import { SqliteLog } from '../../bus/sqlite/log.ts';
import { SqliteVault } from '../../bus/sqlite/vault.ts';
import { UsageError } from '../../schemas/usage-error.ts';

function openLog(path: string): SqliteLog {
  try {
    return new SqliteLog(path);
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
  const format = formatOf(logPath);
  let log: SqliteLog | undefined = openLog(logPath);
  // Damage also rejects the call that meets it.
  const vault = existsSync(vaultPath) ? new SqliteVault(vaultPath, () => {}) : undefined;
  const close = async (): Promise<void> => {
    await vault?.close();
    await log?.close();
    // Opening raises the format, but a move writes only notes, as rows that every format has. So a folder whose move
    // is refused or undone is left to the release that wrote it.
    if (log && format !== formatOf(logPath)) stampFile(logPath, { format });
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
        stampFile(logPath, { moved });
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
