// Who may put a file in the vault, and who may read one.
import type { HandoffOutline } from '../../bus/store/outline.ts';
import type { StoredAttachment, Upload } from '../../bus/vault/port.ts';
import { isStaff } from '../../bus/vault/reads.ts';
import { accessOf } from '../../core/handoffs/view.ts';
import { validate } from '../../core/intake/faults.ts';
import { requireNotSuspended } from '../../core/policy/in-force.ts';
import { screen } from '../../core/screen/screen.ts';
import { requireFilesAllowed } from '../../core/vault/attachments.ts';
import { UploadQuery, type Attachment } from '../../schemas/attachments.ts';
import type { ReadPurpose } from '../../schemas/contents.ts';
import type { Actor, Principal } from '../../schemas/primitives.ts';
import {
  auditedAttachment,
  filesOf,
  noSuchAttachment,
  openAttachment,
  taskOfAttachment,
} from '../http/stored-files.ts';
import type { HandoffService } from './handoff-service.ts';
import { ofTask } from './listing.ts';
import { attachmentsSeenBy } from './views.ts';

/** Every refusal but that of a broken or overlong body comes before its first byte is read. */
export async function upload(
  handoffService: HandoffService,
  actor: Actor,
  query: unknown,
  file: Pick<Upload, 'type' | 'bytes'>,
): Promise<Attachment> {
  const { bus } = handoffService;
  const policy = await handoffService.policy();
  const { task_id, name } = validate(UploadQuery, query);
  requireNotSuspended(policy, actor);
  requireFilesAllowed(policy);
  screen(policy, { task_id });
  screen({ ...policy, pii: 'allow' }, { name });
  handoffService.countAsRequest(actor, policy);
  return filesOf(bus).put({ ...(await handoffService.sealer.scopeOfTask(task_id)), name, ...file });
}

/** The ids in the contexts of a handoff that this principal may see. Undefined for someone who is no party. */
export async function attachmentsOf(
  handoffService: HandoffService,
  handoff: HandoffOutline,
  who: Principal,
): Promise<string[] | undefined> {
  const policy = await handoffService.policy();
  return accessOf(handoff, who, policy) && attachmentsSeenBy(handoffService.bus, handoff, who, policy);
}

/** For a caller who may see a context that names the attachment, in any handoff of its task, and for an auditor or admin who gives a purpose. */
export async function findAttachment(
  handoffService: HandoffService,
  who: Principal,
  id: string,
  purpose?: ReadPurpose,
): Promise<StoredAttachment> {
  const { bus } = handoffService;
  if (purpose && isStaff(who)) return auditedAttachment(bus, who, id, purpose);
  const task_id = await taskOfAttachment(bus, id);
  for await (const handoff of ofTask(handoffService, task_id, undefined)) {
    if (!(await attachmentsOf(handoffService, handoff, who))?.includes(id)) continue;
    await bus.reads.record(who, 'attachment', task_id);
    return openAttachment(bus, id);
  }
  throw noSuchAttachment();
}
