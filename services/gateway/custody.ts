// Erasure and legal holds, for an admin who names a task or a subject.
import type { Bus } from '../../bus/bus.ts';
import { WakeSignal } from '../../bus/runtime.ts';
import { untilStored } from '../../bus/store/stored.ts';
import { custodyOf, obstacleTo } from '../../bus/vault/obstacles.ts';
import type { Scope, ScopeState } from '../../bus/vault/port.ts';
import { sealingFor, subjectDigest, type Sealer } from '../../bus/vault/sealer.ts';
import { INDEX } from '../../core/engine/indexes.ts';
import { timeAt } from '../../core/engine/time.ts';
import { refusal, validate } from '../../core/intake/faults.ts';
import { screen } from '../../core/screen/screen.ts';
import { taskOfSubject } from '../../core/vault/custody.ts';
import { scopeOf } from '../../core/vault/pointers.ts';
import { SealedValues } from '../../core/vault/seal.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { Actor } from '../../schemas/primitives.ts';
import { CustodyRequest, type ErasureReceipt, type Holds, type HoldState } from '../../schemas/vault.ts';
import { whatRemains } from './remains.ts';

const DELETION_MS = 20_000;
const POLL_MS = 200;
const AT_ONCE = 50;
const MAX_HOLDS = 1000;

async function inGroups<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let at = 0; at < items.length; at += AT_ONCE)
    results.push(...(await Promise.all(items.slice(at, at + AT_ONCE).map(work))));
  return results;
}

function notTurnedOn(): PassdownError {
  return new PassdownError('no_vault', 'The policy has no "vault", so all is in the ledger and cannot be erased');
}

/** The screen's own advice is to send a pointer to the person, which would keep them in the ledger. */
function screenReason(policy: Policy, reason: string | undefined): void {
  try {
    screen(policy, { reason });
  } catch (error) {
    if (!(error instanceof PassdownError && error.code === 'personal_data')) throw error;
    const message =
      'reason holds personal data, and stays in the ledger for ever. Give the number of the request or case';
    throw new PassdownError(error.code, message, error.extras);
  }
}

export class Custodian {
  readonly #bus: Bus;
  readonly #sealer: Sealer;
  readonly #onCluster: boolean;

  constructor(bus: Bus, sealer: Sealer, onCluster: boolean) {
    this.#bus = bus;
    this.#sealer = sealer;
    this.#onCluster = onCluster;
  }

  /** Resolves once the contents are gone. Nothing is erased if any of a subject's tasks is open or held. */
  async erase(actor: Actor, body: unknown): Promise<ErasureReceipt> {
    const bus = this.#bus;
    const { task_id, subject_digest, reason } = await this.#read(body);
    const { vault } = this.#sealer;
    // An agent on Kafka hears of an ending before the store does. A subject's tasks may be on any partition.
    await Promise.all(bus.partitions.map((partition) => untilStored(bus, partition)));
    const own = await this.#sealer.scopeOfTask(task_id);
    const scopes = subject_digest ? await vault.scopesAbout(subject_digest) : await this.#scopesOfTask(own);
    const states = await inGroups(scopes, async (scope): Promise<Scope & Partial<ScopeState>> => ({
      ...scope,
      ...(await vault.scope(scope.scope)),
    }));
    const { policy } = await bus.inForce.policy();
    if (!policy.vault && states.every(({ erased }) => erased === undefined)) throw notTurnedOn();
    await inGroups([own, ...states], async (state: (typeof states)[number]) => {
      const obstacle = await obstacleTo(bus, state, state.subjects ?? []);
      if (obstacle) throw obstacle;
    });
    const stored = states.filter(({ erased }) => erased === false);
    await inGroups(stored, async ({ scope, task_id }) => {
      const body = { scope, why: 'request', reason, subject_digest } as const;
      await bus.submit(bus.prepare({ type: 'task.erase', actor, task_id, body }));
      await this.#untilDeleted(scope);
    });
    bus.contents.forget();
    const tasks = stored.filter((state) => !subject_digest || state.task_id !== task_id);
    return {
      at: timeAt(bus.runtime.now()),
      reason: stored.length > 0 ? reason : undefined,
      erased: tasks.map(({ task_id, values = 0, attachments = 0, subjects = [] }) => ({
        task_id,
        values,
        attachments,
        other_subjects: subject_digest ? subjects.filter((own) => own !== subject_digest).length : undefined,
      })),
      remains: await whatRemains(bus, scopes, this.#onCluster),
    };
  }

  async hold(actor: Actor, body: unknown): Promise<HoldState> {
    const { task_id, subject, subject_digest, reason } = await this.#read(body);
    const sealed = subject && subject_digest && (await this.#seal(task_id, subject, subject_digest));
    const draft = { type: 'task.hold', actor, task_id, body: { reason, subject: sealed } } as const;
    const { data } = await this.#bus.submit(this.#bus.prepare(draft));
    const tasks = await this.#tasksUnder(task_id, subject_digest).catch(() => undefined);
    return { held: true, changed: data?.changed === true, tasks };
  }

  async release(actor: Actor, body: unknown): Promise<HoldState> {
    const { task_id, reason } = await this.#read(body);
    const { data } = await this.#bus.submit(
      this.#bus.prepare({ type: 'task.release', actor, task_id, body: { reason } }),
    );
    return { held: false, changed: data?.changed === true };
  }

  async holds(): Promise<Holds> {
    const bus = this.#bus;
    await bus.inForce.requirePolicyEverywhere(1);
    const entries = await bus.rows.merged([INDEX.held], { limit: MAX_HOLDS + 1, reverse: true });
    const holds = await inGroups(entries.slice(0, MAX_HOLDS), async ({ id }) => {
      const task_id = decodeURIComponent(id);
      const hold = await bus.contents.open((await custodyOf(bus, task_id))?.hold, 'lenient');
      return hold ? [{ ...hold, task_id: hold.subject === undefined ? task_id : undefined }] : [];
    });
    return { holds: holds.flat(), more: entries.length > MAX_HOLDS };
  }

  /** For a subject, `task_id` is the task that stands for them. */
  async #read(body: unknown): Promise<CustodyRequest & { task_id: string; subject_digest?: string }> {
    const { task_id, subject, reason } = validate(CustodyRequest, body);
    if (task_id !== undefined && subject !== undefined)
      throw refusal({ path: ['subject'], message: 'cannot be given with task_id' });
    const { policy } = await this.#bus.inForce.policy();
    if (!policy.vault && !this.#bus.vault?.inUse) throw notTurnedOn();
    screen(policy, { task_id });
    screenReason(policy, reason);
    if (task_id !== undefined) return { task_id, reason };
    if (subject === undefined) throw refusal({ path: ['task_id'], message: 'or subject is required' });
    const subject_digest = subjectDigest(await this.#sealer.vault.keyedHash(), subject);
    return { task_id: taskOfSubject(subject_digest), subject, subject_digest, reason };
  }

  /** A hold may come before its tasks, so a misspelt name is no error. Only this count shows it. */
  async #tasksUnder(taskId: string, digest: string | undefined): Promise<number> {
    const { vault } = this.#sealer;
    if (digest) return (await vault.scopesAbout(digest)).filter((own) => own.task_id !== taskId).length;
    return Number((await vault.scope((await this.#sealer.scopeOfTask(taskId)).scope)) !== undefined);
  }

  /** The current scope, and the one before it, which an earlier call may have left to be deleted. */
  async #scopesOfTask(current: Scope): Promise<Scope[]> {
    const { task_id, partition } = current;
    const { erasures = 0 } = (await custodyOf(this.#bus, task_id)) ?? {};
    if (erasures > 0) return [{ ...current, scope: scopeOf(task_id, erasures - 1) }, current];
    if ((await this.#sealer.vault.scope(current.scope)) ?? (await this.#bus.rows.one(partition, 'task', task_id)))
      return [current];
    throw new PassdownError('not_found', 'There is no such task', { path: 'task_id' });
  }

  /** The subject's name is kept in the vault, about the subject, so that erasing them erases it too. */
  async #seal(taskId: string, subject: string, digest: string): Promise<string> {
    const scope = await this.#sealer.scopeOfTask(taskId);
    const values = new SealedValues(sealingFor(await this.#sealer.vault.keyedHash(), scope.scope), { subject });
    const pointer = values.seal(subject);
    await this.#sealer.store({ ...scope, subjects: [digest], contents: [...values.contents] });
    return pointer;
  }

  async #untilDeleted(scope: string): Promise<void> {
    const { runtime, notices } = this.#bus;
    const wakeSignal = new WakeSignal(runtime);
    const stop = notices.on(`erased/${scope}`, wakeSignal.wake);
    try {
      for (const until = runtime.monotonic() + DELETION_MS; runtime.monotonic() < until; await wakeSignal.wait(POLL_MS))
        if ((await this.#sealer.vault.scope(scope))?.erased) return;
    } finally {
      stop();
    }
    throw new PassdownError('timeout', 'The erasure is recorded, and the vault has not carried it out yet; ask again');
  }
}
