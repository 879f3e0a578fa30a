import type { Bus } from '../../../bus/bus.ts';
import { WakeSignal } from '../../../bus/runtime.ts';
import { keyOf } from '../../../core/engine/state.ts';
import { MAX_RUNNING_OUTCOMES } from '../per-caller-queue.ts';

const MAX_UNDECIDED = 1000;
/** An outcome may cost the router a read of the log, so it takes the room of this many commands. */
const OUTCOME_WEIGHT = MAX_UNDECIDED / MAX_RUNNING_OUTCOMES;
const POLL_MS = 500;
/** With no router running, the door goes on after this long, because a command's append time decides if it was late. */
const MAX_WAIT_MS = 5000;

export interface Written {
  id: string;
  partition: number;
  offset: number;
  isOutcome?: boolean;
}

/**
 * Keeps one partition of a requests topic from running far ahead of the router. A flood then waits on its own topic,
 * and not in `commands`, where everybody else would wait behind it.
 */
export class DoorWindow {
  readonly #bus: Bus;
  /** The last command written to each partition since the previous checkpoint. */
  #latest = new Map<number, Written>();
  #count = 0;
  #checkpoint = new Map<number, Written>();

  constructor(bus: Bus) {
    this.#bus = bus;
  }

  /** Notes commands that were written. After each half window, it waits for the half before to be decided. */
  async pass(commands: readonly Written[], signal: AbortSignal): Promise<void> {
    for (const command of commands) {
      this.#latest.set(command.partition, command);
      this.#count += command.isOutcome ? OUTCOME_WEIGHT : 1;
    }
    if (this.#count < MAX_UNDECIDED / 2) return;
    const earlier = this.#checkpoint;
    [this.#checkpoint, this.#latest, this.#count] = [this.#latest, new Map<number, Written>(), 0];
    const untilMs = this.#bus.runtime.monotonic() + MAX_WAIT_MS;
    for (const command of earlier.values()) await this.#decided(command, untilMs, signal);
  }

  /** Waits for these commands to be decided, or for as long as the door ever waits. */
  async untilDecided(commands: readonly Written[], signal: AbortSignal): Promise<void> {
    const untilMs = this.#bus.runtime.monotonic() + MAX_WAIT_MS;
    const last = new Map(commands.map((command) => [command.partition, command]));
    for (const command of last.values()) await this.#decided(command, untilMs, signal);
  }

  async #decided({ id, partition, offset }: Written, untilMs: number, signal: AbortSignal): Promise<void> {
    const { runtime, notices, rows } = this.#bus;
    const wakeSignal = new WakeSignal(runtime);
    const stop = notices.on(keyOf('reply', id), wakeSignal.wake);
    while (!signal.aborted && runtime.monotonic() < untilMs) {
      if ((await rows.nextCommand(partition).catch(() => 0)) > offset || (await wakeSignal.wait(POLL_MS))) break;
    }
    stop();
  }
}
