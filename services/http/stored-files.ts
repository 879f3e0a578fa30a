// Finds an attachment in the vault. Whoever calls has checked that its reader may see it.
import type { Bus } from '../../bus/bus.ts';
import { unreadableAttachment } from '../../bus/vault/attachments.ts';
import type { Attachments, StoredAttachment } from '../../bus/vault/port.ts';
import { addressOfAttachment } from '../../core/vault/attachments.ts';
import { AttachmentId } from '../../schemas/attachments.ts';
import type { ReadPurpose } from '../../schemas/contents.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Principal } from '../../schemas/primitives.ts';

export function filesOf({ vault }: Bus): Attachments {
  if (!vault) throw new PassdownError('unavailable', 'This process has no vault. Set PASSDOWN_VAULT_URL');
  return vault.attachments;
}

/** The same answer for an attachment that does not exist and for one that is not the caller's to see. */
export function noSuchAttachment(): PassdownError {
  return new PassdownError('not_found', 'There is no such attachment');
}

export async function taskOfAttachment({ vault }: Bus, id: string): Promise<string> {
  const scope = AttachmentId.safeParse(id).success ? await vault?.scope(addressOfAttachment(id).scope) : undefined;
  if (!scope) throw noSuchAttachment();
  return scope.task_id;
}

export async function openAttachment(bus: Bus, id: string): Promise<StoredAttachment> {
  const stored = await filesOf(bus).get(id);
  if (typeof stored === 'string') throw unreadableAttachment(stored);
  return stored;
}

/** An auditor or an admin gets any file, once the read is recorded. */
export async function auditedAttachment(
  bus: Bus,
  who: Principal,
  id: string,
  purpose: ReadPurpose = 'attachment',
): Promise<StoredAttachment> {
  const task_id = await taskOfAttachment(bus, id);
  await bus.reads.record(who, purpose, purpose === 'export' ? undefined : task_id);
  return openAttachment(bus, id);
}
