import type { Commit, Range } from '../ports.ts';

/** One partition's commits that are not in the file yet. A mark that comes and goes among them never gets there. */
export class Unsaved {
  position = 0;
  /** Null deletes the row. */
  readonly rows = new Map<string, string | null>();
  /** By first character, so that a scan looks at little more than its own index. */
  readonly #marks = new Map<string, { added: Set<string>; removed: Set<string> }>();

  take({ position, rows, addMarks, removeMarks }: Commit): void {
    this.position = position;
    for (const [key, value] of rows) this.rows.set(key, value);
    for (const mark of removeMarks) {
      const { added, removed } = this.#near(mark);
      if (!added.delete(mark)) removed.add(mark);
    }
    for (const mark of addMarks) this.#near(mark).added.add(mark);
  }

  /** Removals apply first. */
  marks(which: 'added' | 'removed'): string[] {
    return [...this.#marks.values()].flatMap((marks) => [...marks[which]]);
  }

  /** The marks in a range, given a way to scan what lies under these commits. */
  scan(range: Range, under: (range: Range) => string[]): string[] {
    const { after, before, limit, reverse } = range;
    const near = [...this.#marks].filter(([first]) => first >= after.charAt(0) && first <= before.charAt(0));
    const within = (mark: string): boolean => mark > after && mark < before;
    const removed = new Set(near.flatMap(([, marks]) => [...marks.removed].filter(within)));
    const added = near.flatMap(([, marks]) => [...marks.added].filter(within));
    const kept = under({ ...range, limit: limit + removed.size }).filter((mark) => !removed.has(mark));
    const sorted = [...new Set([...kept, ...added])].sort();
    return (reverse ? sorted.reverse() : sorted).slice(0, limit);
  }

  #near(mark: string): { added: Set<string>; removed: Set<string> } {
    let marks = this.#marks.get(mark.charAt(0));
    if (!marks) this.#marks.set(mark.charAt(0), (marks = { added: new Set(), removed: new Set() }));
    return marks;
  }
}
