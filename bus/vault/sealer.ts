// Intake for a policy with `vault`: finds the scope that a command's contents belong in, and writes them there.
import { LRUCache } from 'lru-cache';
import { merged } from '../../core/engine/merged.ts';
import { isRequestId, partitionOfRequest, partitionOfTask, requestIdOf } from '../../core/handoffs/ids.ts';
import { refusal } from '../../core/intake/faults.ts';
import { intake, type PreparedCommand, type Submission } from '../../core/intake/intake.ts';
import { addressOfAttachment, attachmentsNamedBy } from '../../core/vault/attachments.ts';
import { currentScope } from '../../core/vault/custody.ts';
import { mayBringContent } from '../../core/vault/fields.ts';
import type { Sealing } from '../../core/vault/seal.ts';
import { declarationOf } from '../../schemas/commands.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { Bus } from '../bus.ts';
import type { HandoffOutline } from '../store/outline.ts';
import { untilStored } from '../store/stored.ts';
import { noVault } from './contents.ts';
import type { KeyedHash, Scope, Vault, VaultWrite } from './port.ts';
import { SharedReads } from './shared-reads.ts';

const REMEMBERED_HANDOFFS = 20_000;
/** A notice of an erasure may be lost. */
const REMEMBER_MS = 10_000;

export interface Admitted extends PreparedCommand {
  /** Give it to `store` before the command is logged. */
  write?: VaultWrite;
}

/** The scopes of some tasks, by their ids. */
export type Foreseen = ReadonlyMap<string, Scope>;

interface Place extends Scope {
  /** The vault would drop what is written there, and the router refuses the command. */
  erased?: boolean;
}

export function subjectDigest(keyedHash: KeyedHash, subject: string): string {
  return keyedHash('subject', subject.trim().normalize()).slice(0, 32);
}

export function sealingFor(keyedHash: KeyedHash, scope: string): Sealing {
  return { scope, saltOf: (text) => keyedHash('salt', scope + text).slice(0, 32) };
}

async function scopesOf({ rows }: Bus, partition: number, taskIds: string[]): Promise<Map<string, Scope>> {
  const custodies = await rows.many(partition, 'custody', taskIds);
  return new Map(
    taskIds.map((task_id, at) => [task_id, { scope: currentScope(task_id, custodies[at]), task_id, partition }]),
  );
}

export class Sealer {
  readonly #bus: Bus;
  /** By request id. It also knows a handoff whose request is in the same batch, and so not in the store. */
  readonly #places = new LRUCache<string, { place: Place; until: number }>({ max: REMEMBERED_HANDOFFS });

  /** By partition. */
  readonly #scopeReads: SharedReads<Map<string, Scope>>[];

  constructor(bus: Bus) {
    this.#bus = bus;
    this.#scopeReads = bus.partitions.map((partition) => new SharedReads((ids) => scopesOf(bus, partition, ids)));
    bus.notices.on('custody', () => this.#places.clear());
  }

  get vault(): Vault {
    if (!this.#bus.vault) throw noVault();
    return this.#bus.vault;
  }

  /** Puts a submission through intake. It stores none of its contents. */
  async admit(submission: Submission, policy: Policy, foreseen?: Foreseen): Promise<Admitted> {
    const bus = this.#bus;
    const { partitions } = bus.installation;
    const place =
      policy.vault && mayBringContent(submission.type) ? await this.#placeOf(submission, foreseen) : undefined;
    if (!place) return intake(submission, policy, partitions, bus.stamp());

    const keyedHash = await this.vault.keyedHash();
    const { erased, scope, task_id, partition } = place;
    const prepared = intake(submission, policy, partitions, bus.stamp(), sealingFor(keyedHash, scope));
    const { command, contents } = prepared;
    if (erased || !contents) return prepared;
    await this.#requireAttachments(attachmentsNamedBy(command.body), scope);
    if (command.request_id) this.#remember(command.request_id, place);
    const { subjects = [] } = submission.body as { subjects?: string[] };
    const digests = subjects.map((subject) => subjectDigest(keyedHash, subject));
    return merged(prepared, { write: { scope, task_id, partition, subjects: digests, contents: [...contents] } });
  }

  async store(write: VaultWrite | undefined): Promise<void> {
    if (!write) return;
    await this.#bus.contents.keeping(async () => ((await this.vault.put(write)) === 'written' ? write.contents : []));
  }

  /** Where what is sent for a task now belongs. */
  async scopeOfTask(task_id: string): Promise<Scope> {
    const partition = partitionOfTask(task_id, this.#bus.installation.partitions);
    return (await this.#scopeReads[partition]?.read([task_id]))?.get(task_id) as Scope;
  }

  /**
   * For submissions that have arrived and will be admitted one by one: finds their places with a read or two for all.
   * Any that it misses are read by `admit`.
   */
  async foresee(taskIds: string[], requestIds: string[]): Promise<Foreseen> {
    const { rows, runtime } = this.#bus;
    const unknown = requestIds.filter((id) => (this.#places.get(id)?.until ?? 0) <= runtime.monotonic());
    const [scopes, handoffs] = await Promise.all([
      Promise.all(taskIds.map((id) => this.scopeOfTask(id))),
      rows.outlines(unknown),
    ]).catch((): [Scope[], HandoffOutline[]] => [[], []]);
    for (const handoff of handoffs) {
      const place = handoff && this.#placeWhileOpen(handoff);
      if (place) this.#remember(handoff.request_id, place);
    }
    return new Map(scopes.map((scope) => [scope.task_id, scope]));
  }

  #remember(requestId: string, place: Place): void {
    this.#places.set(requestId, { place, until: this.#bus.runtime.monotonic() + REMEMBER_MS });
  }

  /** A task with an open handoff is not erased, so that handoff's scope is still the task's. */
  #placeWhileOpen({ scope, task_id, ending }: HandoffOutline): Place | undefined {
    if (scope === undefined || ending) return undefined;
    return { scope, task_id, partition: partitionOfTask(task_id, this.#bus.installation.partitions) };
  }

  async #requireAttachments(ids: string[], scope: string): Promise<void> {
    for (const [index, id] of ids.entries()) {
      if (addressOfAttachment(id).scope === scope && (await this.vault.attachments.renew(id))) continue;
      const message = 'is no attachment of this task; upload it with this task_id first';
      throw refusal({ path: ['context', 'attachments', index], message });
    }
  }

  /** The body has not been validated. Undefined where intake will refuse it. */
  async #placeOf({ type, actor, request_id, body }: Submission, foreseen?: Foreseen): Promise<Place | undefined> {
    if (type !== 'handoff.request' && declarationOf(type).about === undefined) return this.#placeOfHandoff(request_id);
    const { task_id, idempotency_key } = (body ?? {}) as Record<string, unknown>;
    if (typeof task_id !== 'string' || !task_id.isWellFormed()) return undefined;
    const place = foreseen?.get(task_id) ?? (await this.scopeOfTask(task_id));
    const wasErased = place.scope !== currentScope(task_id, undefined);
    if (!wasErased || typeof idempotency_key !== 'string' || !idempotency_key.isWellFormed()) return place;
    // The repeat of an erased request must not bring its contents back.
    const { scope = place.scope } =
      (await this.#bus.rows.outline(requestIdOf(actor.id, task_id, idempotency_key))) ?? {};
    return { ...place, scope, erased: scope !== place.scope };
  }

  async #placeOfHandoff(requestId: string | undefined): Promise<Place | undefined> {
    if (requestId === undefined || !isRequestId(requestId)) return undefined;
    const { rows, runtime, installation } = this.#bus;
    const known = this.#places.get(requestId);
    if (known && known.until > runtime.monotonic()) return known.place;
    let handoff = await rows.outline(requestId);
    if (!handoff) {
      await untilStored(this.#bus, partitionOfRequest(requestId, installation.partitions));
      handoff = await rows.outline(requestId);
    }
    // A request that was logged may be waiting for a router.
    if (!handoff) return known?.place;
    const place = this.#placeWhileOpen(handoff) ?? (await this.scopeOfTask(handoff.task_id));
    const { scope = place.scope } = handoff;
    return { ...place, scope, erased: scope !== place.scope };
  }
}
