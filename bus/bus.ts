// What a service gets: the two ports, and the ways to send a command and to read its effect.
import { stillAnswers } from '../core/engine/replies.ts';
import { keyOf } from '../core/engine/state.ts';
import { timeAt } from '../core/engine/time.ts';
import { footprintOf } from '../core/intake/footprint.ts';
import { prepare, type PreparedCommand, type ServiceCommand, type Stamp } from '../core/intake/intake.ts';
import type { CommandType, Installation, Reply } from '../schemas/commands.ts';
import { PassdownError } from '../schemas/errors.ts';
import { PayloadReader } from './log/payloads.ts';
import { TOPIC } from './log/topics.ts';
import { budgetsOf, type Budgets } from './memory/budgets.ts';
import type { Log, Store } from './ports.ts';
import { WakeSignal, briefCauseOf, causeOf, stampOf, type Runtime } from './runtime.ts';
import { InForce } from './store/in-force.ts';
import { LogClock } from './store/log-clock.ts';
import { Notices } from './store/notices.ts';
import { PackedStore } from './store/packed.ts';
import { Rows } from './store/rows.ts';
import { Contents } from './vault/contents.ts';
import type { Vault } from './vault/port.ts';
import { Reads } from './vault/reads.ts';

const SUBMIT_TIMEOUT_MS = 10_000;
const POLL_MS = 500;
/** In an outage every command fails for one cause. */
const LOG_FAILED_APPEND_EVERY_MS = 5000;
/** The most commands that this process has in flight. Past it, callers are told to try again later. */
const MAX_PENDING_BYTES = 64 * 1024 * 1024;

export class Bus {
  readonly log: Log;
  readonly store: PackedStore;
  /** Undefined on a cluster whose settings name none. */
  readonly vault: Vault | undefined;
  readonly runtime: Runtime;
  readonly installation: Installation;
  readonly partitions: number[];
  readonly clock: LogClock;
  readonly budgets: Budgets;
  readonly rows: Rows;
  readonly notices: Notices;
  readonly payloads: PayloadReader;
  readonly contents: Contents;
  readonly reads: Reads;
  readonly inForce: InForce;
  #pendingBytes = 0;
  #logFailedAppendAt = -Infinity;

  constructor(log: Log, store: Store, runtime: Runtime, installation: Installation, vault?: Vault) {
    this.vault = vault;
    this.log = log;
    this.store = new PackedStore(store, log, runtime);
    this.runtime = runtime;
    this.installation = installation;
    this.partitions = Array.from({ length: installation.partitions }, (_, partition) => partition);
    this.clock = new LogClock(runtime);
    this.budgets = budgetsOf(runtime);
    this.rows = new Rows(this.store, installation, this.clock, this.budgets.rows);
    this.notices = new Notices(store, ({ partition, position, time }) => {
      this.rows.refuseBefore(partition, position);
      if (time) this.clock.observe(time);
    });
    this.payloads = new PayloadReader(log, installation.partitions);
    this.contents = new Contents(vault, runtime, this.notices);
    this.reads = new Reads(runtime, (command) => this.submit(this.prepare(command)));
    this.inForce = new InForce(this.rows, this.notices, runtime, this.partitions, installation.rules_version);
  }

  prepare<T extends CommandType>(draft: ServiceCommand<T>): PreparedCommand {
    return prepare(draft, this.installation.partitions, this.stamp());
  }

  /** The times and the chance for one new command. */
  stamp(): Stamp {
    const { at, random } = stampOf(this.runtime);
    return { at, random, not_before: this.clock.notBefore() };
  }

  /** Throws what `submit` would, so that a caller can be refused before its body is screened. */
  requireRoom(): void {
    if (this.#pendingBytes > MAX_PENDING_BYTES)
      throw new PassdownError('unavailable', 'Too much is waiting; try again');
  }

  /**
   * Resolves once the command is durable and its decision is in the store. Rejects with the refusal, or with a
   * retryable error, which means that the outcome is unknown and the same command may be sent again.
   */
  async submit({ command, text, partition }: PreparedCommand, signal?: AbortSignal): Promise<Reply> {
    if (command.v > 1) await this.inForce.requireRulesFor(command);
    this.requireRoom();
    const wakeSignal = new WakeSignal(this.runtime);
    const deadline = this.runtime.monotonic() + SUBMIT_TIMEOUT_MS;
    let reply: Reply | undefined;
    let appending = false;
    /** By the log's clock. */
    let appendedAtMs: number | undefined;
    let appendedAt = 0;
    let failure: unknown;
    const append = (): void => {
      appending = true;
      this.log.append(TOPIC.commands, partition, [{ value: text }]).then(
        (offset) => {
          [appendedAt, appendedAtMs] = [offset, this.clock.now()];
          this.payloads.keep(partition, offset, command);
        },
        (error: unknown) => {
          [appending, failure] = [false, error];
          this.#logFailedAppend(partition, error);
        },
      );
    };
    const stop = this.notices.on(keyOf('reply', command.id), (_key, given) => {
      reply = given;
      wakeSignal.wake();
    });
    signal?.addEventListener('abort', wakeSignal.wake);
    const bytes = Math.max(text.length, footprintOf(command));
    this.#pendingBytes += bytes;
    try {
      while (!reply && !signal?.aborted && this.runtime.monotonic() < deadline) {
        if (!appending) append();
        if ((await wakeSignal.wait(POLL_MS)) || appendedAtMs === undefined) continue;
        const stored = await this.rows.one(partition, 'reply', command.id).catch(() => undefined);
        // A reply that had lapsed is an earlier command's. The router decides this one afresh.
        if (stored && stillAnswers(stored, appendedAt, timeAt(appendedAtMs))) reply ??= stored.reply;
      }
    } finally {
      this.#pendingBytes -= bytes;
      signal?.removeEventListener('abort', wakeSignal.wake);
      stop();
    }
    if (!reply) {
      const unwritten = `The command could not be written to the log (${failure ? briefCauseOf(failure) : 'no answer'})`;
      const what = appendedAtMs === undefined && !signal?.aborted ? unwritten : 'No decision came in time';
      throw new PassdownError('timeout', `${what}. The outcome is unknown: send the same again`);
    }
    if (reply.error) throw PassdownError.from(reply.error);
    return reply;
  }

  #logFailedAppend(partition: number, error: unknown): void {
    const now = this.runtime.monotonic();
    if (now < this.#logFailedAppendAt) return;
    this.#logFailedAppendAt = now + LOG_FAILED_APPEND_EVERY_MS;
    this.runtime.logger.warn({ partition, ...causeOf(error) }, 'cannot write a command to the log');
  }
}
