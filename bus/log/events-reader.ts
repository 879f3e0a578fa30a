// Every reader of `events` goes through here, so all skip the same losers: decisions that never took effect.
import {
  EMPTY_TIP,
  extendsChain,
  readDecision,
  tipAfter,
  type RawDecision,
  type Tip,
} from '../../core/engine/winners.ts';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { Log, LogRecord } from '../ports.ts';
import { TOPIC } from './topics.ts';

/** How far a reader has come. It is all that a reader must save. */
export interface Progress {
  position: number;
  tip: Tip;
}

export const START: Readonly<Progress> = { position: 0, tip: EMPTY_TIP };

export interface Winner extends RawDecision {
  offset: number;
}

const REMEMBERED_WINNERS = 10_000;

export class EventsReader {
  #progress: Progress;
  readonly #recent = new Map<number, string>();
  readonly #onDivergence: (offset: number) => void;

  /** `onDivergence` hears of a loser that differs from its winner: two routers disagree, or somebody else writes. */
  constructor(from: Progress = START, onDivergence: (offset: number) => void = () => {}) {
    this.#progress = from;
    this.#onDivergence = onDivergence;
  }

  get progress(): Progress {
    return this.#progress;
  }

  /** Goes back, to read records again. */
  rewind(to: Progress): void {
    this.#progress = to;
  }

  /** The winners among the next records. */
  winnersAmong(records: readonly LogRecord[]): Winner[] {
    return this.winnersReadBy((value) => readDecision(value.toString()), records);
  }

  /** The same, with each decision in the form that `read` gives. */
  winnersReadBy<T extends Omit<RawDecision, 'eventTexts'>>(
    read: (value: Buffer) => T | undefined,
    records: readonly LogRecord[],
  ): (T & { offset: number })[] {
    const winners: (T & { offset: number })[] = [];
    let { tip, position } = this.#progress;
    for (const { offset, value } of records) {
      const decision = read(value);
      position = offset + 1;
      if (decision && extendsChain(tip, decision)) {
        tip = tipAfter(decision);
        winners.push({ offset, ...decision });
        this.#recent.set(decision.command_offset, decision.hash);
        this.#recent.delete(decision.command_offset - REMEMBERED_WINNERS);
      } else if (!decision || (this.#recent.get(decision.command_offset) ?? decision.hash) !== decision.hash) {
        this.#onDivergence(offset);
      }
    }
    this.#progress = { position, tip };
    return winners;
  }

  /** Reads up to an offset, a batch of winners at a time. It joins no group and writes nothing. */
  async *until(log: Log, partition: number, end: number): AsyncGenerator<Winner[]> {
    while (this.#progress.position < end) yield this.winnersAmong(await this.fetch(log, partition));
  }

  /** The next records, which the caller knows to be there. */
  async fetch(log: Log, partition: number): Promise<LogRecord[]> {
    const { position } = this.#progress;
    const records = await log.read(TOPIC.events, partition, position, MAX_BATCH_BYTES);
    if (records.length === 0) throw new Error(`The events topic has no record at ${partition}/${position}`);
    return records;
  }
}
