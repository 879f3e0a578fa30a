// Makes the ledger's records and tree hashes from events' bytes. It gives what `recordLine`, `leafHash` and `Frontier`
// give, but builds each line in place, so no event becomes a string and no hash has a buffer of its own.
import { hash } from 'node:crypto';
import { HASH_BYTES, storedHashCount } from './merkle.ts';
import { taskOfEvent } from './record.ts';

const OPENING = Buffer.from('{"event":');
const AFTER_DATA = Buffer.from(',"policy_hash":');
/** The most that a line adds to its event. */
const WRAPPING_BYTES = 200;
const [LEAF_PREFIX, NODE_PREFIX, NEWLINE] = [0, 1, 10];

export interface ChainEnd {
  /** How many records. */
  size: number;
  /** The length of those records in an export. */
  bytes: number;
  last_hash: string | null;
}

/** Adjacent records of one task: the first one's seq, and their place among the shard's bytes. */
export interface Span {
  task_id: string;
  seq: number;
  start: number;
  length: number;
}

export interface Extension {
  lines: Buffer;
  /** The tree's new hashes, in the order of their completion. */
  hashes: Buffer;
  spans: Span[];
}

export class Chain {
  readonly #shard: number;
  readonly #end: ChainEnd;
  /** The roots of the complete subtrees, largest first, with a character for each byte. */
  readonly #roots: string[];
  readonly #node = Buffer.alloc(1 + 2 * HASH_BYTES, NODE_PREFIX);

  constructor(shard: number, { size, bytes, last_hash }: ChainEnd, roots: Buffer[]) {
    this.#shard = shard;
    this.#end = { size, bytes, last_hash };
    this.#roots = roots.map((root) => root.toString('binary'));
  }

  get end(): Readonly<ChainEnd> {
    return this.#end;
  }

  /** Adds a record for each event of each decision. */
  extend(decisions: readonly (readonly Buffer[])[]): Extension {
    const end = this.#end;
    const all = decisions.flat();
    // The byte before each line is borrowed for its leaf's prefix, so the first line starts at 1.
    const lines = Buffer.allocUnsafe(all.reduce((sum, { length }) => sum + length + WRAPPING_BYTES, 1));
    const hashes = Buffer.allocUnsafe(
      (storedHashCount(end.size + all.length) - storedHashCount(end.size)) * HASH_BYTES,
    );
    const spans: Span[] = [];
    let [linesEnd, hashesEnd] = [1, 0];
    for (const events of decisions) {
      let span: Span | undefined;
      for (const event of events) {
        const length = this.#writeLine(event, lines, linesEnd);
        lines[linesEnd - 1] = LEAF_PREFIX;
        const leaf = hash('sha256', lines.subarray(linesEnd - 1, linesEnd + length - 1), 'binary');
        lines[linesEnd - 1] = NEWLINE;
        hashesEnd += hashes.write(this.#addLeaf(leaf), hashesEnd, 'binary');
        const task_id = taskOfEvent(event.toString('utf8', event.lastIndexOf(AFTER_DATA)), this.#shard);
        if (task_id === undefined) span = undefined;
        else if (span?.task_id === task_id) span.length += length;
        else spans.push((span = { task_id, seq: end.size, start: end.bytes, length }));
        linesEnd += length;
        end.bytes += length;
        end.size++;
      }
    }
    return { lines: lines.subarray(1, linesEnd), hashes, spans };
  }

  /** Writes the record without its hash, hashes that, and writes the ending again. Returns the line's length. */
  #writeLine(event: Buffer, lines: Buffer, start: number): number {
    const { size, last_hash } = this.#end;
    const afterEvent = start + OPENING.length + event.length;
    lines.set(OPENING, start);
    lines.set(event, start + OPENING.length);
    const rest = `,"prev_hash":${last_hash === null ? null : `"${last_hash}"`},"seq":${size}}`;
    const own = hash('sha256', lines.subarray(start, afterEvent + lines.write(rest, afterEvent, 'binary')));
    this.#end.last_hash = own;
    return afterEvent + lines.write(`,"hash":"${own}"${rest}\n`, afterEvent, 'binary') - start;
  }

  /** Returns the hashes that this leaf completes, itself first. */
  #addLeaf(leaf: string): string {
    let [top, completed] = [leaf, leaf];
    for (let index = this.#end.size; index % 2 === 1; index = (index - 1) / 2) {
      this.#node.write((this.#roots.pop() as string) + top, 1, 'binary');
      top = hash('sha256', this.#node, 'binary');
      completed += top;
    }
    this.#roots.push(top);
    return completed;
  }
}
