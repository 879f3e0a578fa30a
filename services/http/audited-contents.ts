// The vault as auditors and admins read it: by the pointers in the ledger's records.
import type { Bus } from '../../bus/bus.ts';
import { custodyOf } from '../../bus/vault/obstacles.ts';
import type { Vault } from '../../bus/vault/port.ts';
import { subjectDigest } from '../../bus/vault/sealer.ts';
import { validate } from '../../core/intake/faults.ts';
import { isAttachment, scopeOfPointer } from '../../core/proofs/contents.ts';
import { descriptionText } from '../../core/vault/attachments.ts';
import { currentScope, erasedScopes, taskOfSubject } from '../../core/vault/custody.ts';
import type { Reading } from '../../core/vault/open.ts';
import { bytesBehind } from '../../core/vault/pointers.ts';
import {
  ContentsRequest,
  SubjectRequest,
  type ContentEntry,
  type ContentList,
  type SubjectTasks,
} from '../../schemas/contents.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Actor } from '../../schemas/primitives.ts';

/** Of one answer, unless it is a single value. */
const MAX_BYTES = 8 * 1024 * 1024;

async function scopesOfTask(bus: Bus, taskId: string): Promise<Set<string>> {
  const custody = await custodyOf(bus, taskId);
  return new Set([...erasedScopes(taskId, custody), currentScope(taskId, custody)]);
}

async function readingsOf(vault: Vault, pointers: string[]): Promise<Map<string, Reading>> {
  const values = pointers.filter((pointer) => !isAttachment(pointer));
  const found = values.length > 0 ? await vault.get(values) : [];
  const readings = new Map(values.map((pointer, index) => [pointer, found[index] ?? 'damaged']));
  for (const id of pointers.filter(isAttachment)) {
    const stored = await vault.attachments.get(id);
    readings.set(
      id,
      typeof stored === 'string' ? stored : { salt: stored.salt, text: descriptionText(stored.attachment) },
    );
  }
  return readings;
}

export async function readContents(bus: Bus, actor: Actor, body: unknown): Promise<ContentList> {
  const { pointers, purpose, task_id } = validate(ContentsRequest, body);
  const bytes = bytesBehind(pointers);
  if (bytes > MAX_BYTES && pointers.length > 1)
    throw new PassdownError('too_large', 'These values are over 8 MiB together; ask for fewer', { path: 'pointers' });
  if (new Set(pointers).size < pointers.length)
    throw new PassdownError('invalid_request', 'pointers must not hold one twice', { path: 'pointers' });
  const scopes = task_id === undefined ? undefined : await scopesOfTask(bus, task_id);
  const own = pointers.filter((pointer) => scopes?.has(scopeOfPointer(pointer)) ?? true);
  const { vault } = bus;
  let readings = new Map<string, Reading>();
  if (vault?.inUse && own.length > 0) {
    await bus.reads.record(actor, purpose, task_id);
    readings = await bus.budgets.views.run(`${actor.kind}:${actor.id}`, bytes, () => readingsOf(vault, own));
  }
  const contents = pointers.map((pointer): ContentEntry => {
    const reading = readings.get(pointer) ?? 'left out';
    return typeof reading === 'string' ? { pointer, gone: reading } : { pointer, ...reading };
  });
  return { contents };
}

/** The tasks whose contents name this subject and are not erased. */
export async function tasksAbout({ vault, inForce }: Bus, body: unknown): Promise<SubjectTasks> {
  const { subject } = validate(SubjectRequest, body);
  if (!vault?.inUse) {
    if (vault && (await inForce.policy()).policy.vault) return { task_ids: [] };
    throw new PassdownError('no_vault', 'Subjects are kept in the vault, and there is none in use');
  }
  const digest = subjectDigest(await vault.keyedHash(), subject);
  const tasks = new Set((await vault.scopesAbout(digest)).map(({ task_id }) => task_id));
  tasks.delete(taskOfSubject(digest));
  return { task_ids: [...tasks].sort() };
}
