import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, realpath, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, join, resolve } from 'node:path';

/**
 * Resolves to the cache folder `name`, which `fill` writes on first use.
 *
 * Each run fills a folder of its own and publishes it with a symbolic link, so nobody sees half a download and there
 * is no lock to go stale. A rename would break conda environments, which record their own path.
 */
export async function cached(name: string, fill: (folder: string) => Promise<void>): Promise<string> {
  const root = resolve(process.env.PASSDOWN_CACHE || join(homedir(), '.cache', 'passdown'));
  const link = join(root, name);
  if (existsSync(link)) return realpath(link);

  console.error(`Fetching ${name} into ${root}`);
  await mkdir(root, { recursive: true });
  const folder = await mkdtemp(`${link}.`);
  try {
    await fill(folder);
    await symlink(basename(folder), link);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    // If the link is there now, another run finished first, and its copy is as good.
    if (!existsSync(link)) throw error;
  }
  return realpath(link);
}
