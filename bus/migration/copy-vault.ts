// Copies a vault as it is stored. Nothing is decrypted, and pointers, keys and times stay the same.
import type { VaultSource, VaultTarget } from '../vault/storage.ts';
import type { OnProgress } from './copy-log.ts';

/** Safe to repeat. The keeper's progress goes too, so an erasure that was decided and not yet done is done afterwards. */
export async function copyVault(
  from: VaultSource,
  to: VaultTarget,
  partitions: number,
  onProgress: OnProgress,
): Promise<void> {
  const header = await from.header();
  if (!header) return;
  await to.createHeader(header);
  let done = 0;
  for await (const parts of from.dump()) {
    await to.load(parts);
    onProgress('Copying the vault', (done += parts.reduce((sum, { items }) => sum + items.length, 0)));
  }
  for (let partition = 0; partition < partitions; partition++) {
    const progress = await from.progress(partition);
    if (progress !== undefined) await to.advance(partition, progress, []);
  }
}
