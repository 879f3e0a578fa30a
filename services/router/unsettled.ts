// What the keeper needs of this process's own decisions, so that it need not read them back from `events`.
import { attachmentsIn } from '../../core/vault/attachments.ts';
import { rowPointersIn } from '../../core/vault/pointers.ts';

/** Past it, as while the vault is away, all is dropped, and the keeper reads the log. */
const MAX_CHARACTERS = 512 * 1024;
const BATCH_OVERHEAD = 200;

/** Stands for the records of `events` before `end`. */
export interface Settling {
  texts: string[];
  end: number;
}

export const namesErasure = (text: string): boolean => text.includes('"type":"task.erased"');

export class Unsettled {
  #from = 0;
  #batches: (Settling & { characters: number })[] = [];
  #characters = 0;

  /** Decisions that have won at this offset and after it. An erasure stays whole, and the others leave only pointers. */
  add(offset: number, decisions: string[]): void {
    if (offset !== this.#batches.at(-1)?.end || this.#characters > MAX_CHARACTERS)
      [this.#from, this.#batches, this.#characters] = [offset, [], 0];
    const pointers = decisions.flatMap((text) => [...rowPointersIn(text), ...attachmentsIn(text)]);
    // As JSON they are a copy. A match would keep its whole record in memory.
    const texts = [JSON.stringify(pointers), ...decisions.filter(namesErasure)];
    const characters = texts.reduce((sum, { length }) => sum + length, BATCH_OVERHEAD);
    this.#batches.push({ texts, end: offset + decisions.length, characters });
    this.#characters += characters;
  }

  /** Takes what it holds from `position` on and before `end`. Undefined unless it holds the first of these. */
  take(position: number, end: number): Settling | undefined {
    if (position < this.#from) return undefined;
    const taken = this.#batches.splice(0, this.#batches.findLastIndex((batch) => batch.end <= end) + 1);
    for (const batch of taken) [this.#from, this.#characters] = [batch.end, this.#characters - batch.characters];
    const wanted = taken.filter((batch) => batch.end > position);
    return wanted.length > 0 ? { texts: wanted.flatMap(({ texts }) => texts), end: this.#from } : undefined;
  }
}
