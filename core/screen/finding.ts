export type Kind = 'email' | 'phone' | 'card' | 'iban' | 'ssn' | 'secret';

/** Where something is in a text, as [start, end). It never holds the value. */
export interface Finding {
  kind: Kind;
  start: number;
  end: number;
}

/** Takes each finding, and returns true to stop the search. */
export type Report = (finding: Finding) => boolean;

/**
 * Reports each match that `holds`, and returns true if told to stop. A group named `value` must end the match, and
 * narrows the finding to itself. A pattern does bounded work at each place, or consumes what it reads, so a search is linear.
 */
export function scan(
  text: string,
  pattern: RegExp,
  kind: Kind,
  report: Report,
  holds?: (value: string, match: RegExpExecArray) => boolean,
): boolean {
  for (let from = 0; ;) {
    pattern.lastIndex = from;
    const match = pattern.exec(text);
    if (!match) return false;
    from = pattern.lastIndex;
    const value = match.groups?.value ?? match[0];
    if ((!holds || holds(value, match)) && report({ kind, start: from - value.length, end: from })) return true;
  }
}
