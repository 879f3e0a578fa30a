import { shortHashOf, type Content } from '../../core/vault/pointers.ts';

const ENTRY_OVERHEAD_BYTES = 250;

interface Generation {
  /**
   * By a short hash, because hashing a whole pointer costs more than the rest of opening it. An entry is the pointer,
   * the salt and the text on three lines: the garbage collector copies one string much faster than their parts.
   */
  contents: Map<number, string>;
  bytes: number;
  /** When the first of its entries runs out. They all go then. */
  until: number;
}

const empty = (): Generation => ({ contents: new Map(), bytes: 0, until: Infinity });

/** The values that last went to the vault or came from it. Whole generations are dropped, which is cheaper than LRU. */
export class RecentContents {
  readonly #generationBytes: number;
  #young = empty();
  #old = empty();

  constructor(maxBytes: number) {
    this.#generationBytes = maxBytes / 2;
  }

  get(pointer: string, now: number): Content | undefined {
    if (this.#young.until <= now) this.#young = empty();
    if (this.#old.until <= now) this.#old = empty();
    const key = shortHashOf(pointer);
    const entry = this.#young.contents.get(key) ?? this.#old.contents.get(key);
    if (entry?.[pointer.length] !== '\n' || entry.slice(0, pointer.length) !== pointer) return undefined;
    const saltEnd = entry.indexOf('\n', pointer.length + 1);
    return { salt: entry.slice(pointer.length + 1, saltEnd), text: entry.slice(saltEnd + 1) };
  }

  /** It is not given out from `until` on, and may go sooner. */
  set(pointer: string, content: Content, now: number, until: number): void {
    const bytes = content.text.length + ENTRY_OVERHEAD_BYTES;
    const [ownMs, youngMs] = [until - now, this.#young.until - now];
    // A generation goes with its first entry, so one that came late must not join fresh ones.
    const isLate = ownMs <= 0 || (this.#young.bytes > 0 && ownMs < youngMs / 2);
    if (isLate || bytes > this.#generationBytes) return;
    if (youngMs < ownMs / 2 || this.#young.bytes + bytes > this.#generationBytes)
      [this.#old, this.#young] = [this.#young, empty()];
    this.#young.contents.set(shortHashOf(pointer), [pointer, content.salt, content.text].join('\n'));
    this.#young.bytes += bytes;
    this.#young.until = Math.min(this.#young.until, until);
  }

  clear(): void {
    [this.#old, this.#young] = [empty(), empty()];
  }
}
