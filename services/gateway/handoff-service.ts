// What a caller can do with handoffs, whichever door they came through.
import type { Bus } from '../../bus/bus.ts';
import { WakeSignal } from '../../bus/runtime.ts';
import type { HandoffOutline } from '../../bus/store/outline.ts';
import { untilStored } from '../../bus/store/stored.ts';
import { Sealer, type Admitted, type Foreseen } from '../../bus/vault/sealer.ts';
import { hashOf } from '../../core/engine/canonical.ts';
import { notFound } from '../../core/engine/decision-builder.ts';
import { keyOf } from '../../core/engine/state.ts';
import { isRequestId, partitionOfRequest } from '../../core/handoffs/ids.ts';
import { accessOf } from '../../core/handoffs/view.ts';
import { footprintOf } from '../../core/intake/footprint.ts';
import type { Submission } from '../../core/intake/intake.ts';
import { tooLarge } from '../../core/intake/strict-json.ts';
import type { CheckResult } from '../../schemas/checks.ts';
import type { Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { handoffLimitOf, LARGE_BODY_BYTES } from '../../schemas/limits.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { Principal } from '../../schemas/primitives.ts';
import type { Authenticator } from '../http/authenticator.ts';
import { LogGuard } from './log-guard.ts';
import { MAX_RUNNING_OUTCOMES, PerCallerQueue } from './per-caller-queue.ts';
import { Rates } from './rates.ts';
import { statusOf, viewsOf, type Form, type ViewAs } from './views.ts';
import { WaitingWorkers } from './waiting-workers.ts';

/** A waiter looks again this often, in case a notice was lost. */
export const RECHECK_MS = 2000;
/** Each look parses the row, so a large one is looked at less often. */
const LARGE_ROW_RECHECK_MS = 15_000;

/** Ends a wait early: the caller has gone, or the gateway is closing. Returns the function that stops listening. */
export type OnGone = (listener: (closing?: true) => void) => () => void;

/** Rejects if the caller's token no longer holds. A wait asks each time that it wakes. */
export type Recheck = () => Promise<unknown>;

export interface WaitTerms<F extends Form = 'opened'> {
  ms: number;
  /** Leaves the content out of a handoff that is still open when the time is up. */
  minimal: boolean;
  /** Also ends the wait once the caller can see more messages than this. */
  messagesSeen?: number;
  form?: F;
}

export class HandoffService {
  readonly bus: Bus;
  readonly authenticator: Authenticator;
  readonly logGuard: LogGuard;
  readonly sealer: Sealer;
  readonly waitingWorkers: WaitingWorkers;
  readonly #rates = new Rates();
  readonly #perCaller: PerCallerQueue;
  readonly #outcomes: PerCallerQueue;
  #everyPartitionHasPolicy = false;

  constructor(bus: Bus, authenticator: Authenticator) {
    this.bus = bus;
    this.authenticator = authenticator;
    this.logGuard = new LogGuard(bus);
    this.sealer = new Sealer(bus);
    this.waitingWorkers = new WaitingWorkers(bus);
    this.#perCaller = new PerCallerQueue(bus.runtime);
    this.#outcomes = new PerCallerQueue(bus.runtime, MAX_RUNNING_OUTCOMES);
  }

  /** Rejects with `unavailable` until every partition can decide, so that no command is refused for want of a policy. */
  async policy(): Promise<Policy> {
    if (!this.#everyPartitionHasPolicy) await this.bus.inForce.requirePolicyEverywhere(1);
    this.#everyPartitionHasPolicy = true;
    return (await this.bus.inForce.policy()).policy;
  }

  async admit(submission: Submission, policy: Policy, foreseen?: Foreseen): Promise<Admitted> {
    const { installation } = this.bus;
    const prepared = await this.sealer.admit(submission, policy, foreseen);
    // Canonical JSON can be longer than the body was: 1e20 has 21 digits.
    if ((prepared.command.bytes ?? 0) > handoffLimitOf(installation)) throw tooLarge(handoffLimitOf(installation));
    return prepared;
  }

  /** Throws `rate_limited`. For what an agent begins without a command. */
  countAsRequest(actor: Submission['actor'], policy: Policy): void {
    this.#rates.count({ type: 'handoff.request', actor }, policy, this.bus.runtime.monotonic());
  }

  /** Throws while too much is on its way, so that a retry is refused before it is parsed or screened. */
  requireRoom(caller: Principal): void {
    this.#perCaller.requireRoom(caller);
    this.bus.requireRoom();
  }

  /** Resolves once the command has taken effect. Rejects with its refusal. */
  async submit(submission: Submission): Promise<{ request_id: string; reply: Reply }> {
    const { type, actor, request_id = '' } = submission;
    const signs = type === 'handoff.answer' && actor.kind === 'human';
    const shown_hash = submission.shown_hash ?? (signs ? hashOf(await this.read(actor, request_id)) : undefined);
    const policy = await this.policy();
    this.#rates.count(submission, policy, this.bus.runtime.monotonic());
    this.requireRoom(actor);
    const prepared = await this.admit(signs ? { ...submission, shown_hash } : submission, policy);
    const queue = type === 'outcome.report' ? this.#outcomes : this.#perCaller;
    const reply = await queue.take(actor, footprintOf(prepared.command), () => this.submitPrepared(prepared));
    const data = type === 'check.request' ? await this.bus.contents.check(reply.data as CheckResult) : reply.data;
    return { request_id: prepared.command.request_id as string, reply: data ? { ...reply, data } : reply };
  }

  /** `Bus.submit` for a command that a caller asked for, which stays out of the log if the caller is flooding it. */
  async submitPrepared(prepared: Admitted): Promise<Reply> {
    const arrival = { atMs: this.bus.runtime.now() };
    const policy = await this.policy();
    const unlogged = await this.logGuard.answerUnlogged(prepared, policy, arrival);
    if (unlogged) return unlogged.reply;
    if (prepared.write) await this.sealer.store(prepared.write);
    const reservation = await this.waitingWorkers.reserve(prepared, policy);
    if (!reservation) return this.bus.submit(prepared);
    try {
      reservation.settle(await this.bus.submit(reservation.prepared));
      return {};
    } catch (error) {
      reservation.settle(error instanceof PassdownError && error.code !== 'timeout' ? {} : undefined);
      throw error;
    }
  }

  /** Undefined for someone who is no party. */
  async viewOf<F extends Form = 'opened'>(
    handoff: HandoffOutline,
    who: Principal,
    detail: 'full' | 'brief',
    form?: F,
  ): Promise<ViewAs[F] | undefined> {
    const policy = await this.policy();
    if (!accessOf(handoff, who, policy)) return undefined;
    return (await viewsOf(this.bus, [handoff], { who, policy, detail, form }))[0];
  }

  async read<F extends Form = 'opened'>(
    who: Principal,
    requestId: string,
    detail: 'full' | 'brief' = 'full',
    form?: F,
  ): Promise<ViewAs[F]> {
    const handoff = await this.#find(requestId);
    const view = handoff && (await this.viewOf(handoff, who, detail, form));
    if (!view) throw notFound();
    return view;
  }

  /** The handoff once it has ended, or as it stands when the time is up. */
  async wait<F extends Form = 'opened'>(
    who: Principal,
    requestId: string,
    { ms, minimal, messagesSeen, form }: WaitTerms<F>,
    onGone: OnGone,
    recheck: Recheck,
  ): Promise<ViewAs[F]> {
    const { runtime, notices } = this.bus;
    const wakeSignal = new WakeSignal(runtime);
    let until = runtime.monotonic() + ms;
    const key = keyOf('handoff', requestId);
    const stops = [
      notices.on(messagesSeen === undefined ? `ended/${key}` : key, wakeSignal.wake),
      onGone(() => ((until = 0), wakeSignal.wake())),
    ];
    /** What the last look at a large row found, and how long that stands in for another. */
    let seen: { view: ViewAs[F] | undefined; until: number } | undefined;
    // A function of its own, so that no row stays in memory through the wait.
    const look = async (): Promise<ViewAs[F] | undefined> => {
      const timeIsUp = runtime.monotonic() >= until;
      if (seen && runtime.monotonic() < seen.until && (minimal || !timeIsUp)) return timeIsUp ? seen.view : undefined;
      const [handoff, policy] = [await this.#find(requestId), await this.policy()];
      const access = handoff && accessOf(handoff, who, policy);
      if (!access) throw notFound();
      const hasNews = access !== 'cold' && (handoff.messages?.length ?? 0) > (messagesSeen ?? Infinity);
      if (handoff.ending || hasNews || (timeIsUp && !minimal)) return this.viewOf(handoff, who, 'full', form);
      if ((handoff.whole_bytes ?? 0) > LARGE_BODY_BYTES)
        seen = {
          view: await statusOf(this.bus, handoff, { who, policy, form }),
          until: runtime.monotonic() + LARGE_ROW_RECHECK_MS,
        };
      return timeIsUp ? statusOf(this.bus, handoff, { who, policy, form }) : undefined;
    };
    try {
      for (;;) {
        const view = await look();
        if (view) return view;
        if (await wakeSignal.wait(Math.min(RECHECK_MS, until - runtime.monotonic()))) seen = undefined;
        await recheck();
      }
    } finally {
      stops.forEach((stop) => stop());
    }
  }

  /** A handoff that was acknowledged on Kafka a moment ago may not be in the store yet. */
  async #find(requestId: string): Promise<HandoffOutline | undefined> {
    const { rows, installation } = this.bus;
    const handoff = await rows.outline(requestId);
    if (handoff || !isRequestId(requestId)) return handoff;
    await untilStored(this.bus, partitionOfRequest(requestId, installation.partitions));
    return rows.outline(requestId);
  }
}
