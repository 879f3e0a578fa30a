const MAX_KEYS = 1000;

/** Reads that are asked for together, as by the calls of one batch, are made as one. */
export class SharedReads<Found> {
  readonly #read: (keys: string[]) => Promise<Found>;
  #gathering: { keys: Set<string>; found: Promise<Found> } | undefined;

  constructor(read: (keys: string[]) => Promise<Found>) {
    this.#read = read;
  }

  /** What was found for these keys, and for the others that shared the read. It begins after this call. */
  read(keys: string[]): Promise<Found> {
    if (!this.#gathering || this.#gathering.keys.size > MAX_KEYS) {
      const gathered = new Set<string>();
      const found = Promise.resolve().then(() => {
        if (this.#gathering?.keys === gathered) this.#gathering = undefined;
        return this.#read([...gathered]);
      });
      this.#gathering = { keys: gathered, found };
    }
    for (const key of keys) this.#gathering.keys.add(key);
    return this.#gathering.found;
  }
}
