import type { HandoffState } from '../../core/engine/state.ts';
import { WHOLE_ROW_BYTES } from './outline.ts';

export interface ParsedRow {
  text: string;
  row: HandoffState;
}

/**
 * The handoffs' rows of this process's last commit, so that those whom its notice wakes need not parse them again.
 * The store still says which row is current: one is given only for the very text that was read.
 */
export class JustCommitted {
  #rows = new Map<string, ParsedRow>();

  /** Forgets the commit before. */
  keep(rows: ParsedRow[]): void {
    const small = rows.filter(({ text }) => text.length <= WHOLE_ROW_BYTES);
    this.#rows = new Map(small.map((own) => [own.row.request_id, own]));
  }

  rowOf(requestId: string, text: string): HandoffState | undefined {
    const kept = this.#rows.get(requestId);
    return kept?.text === text ? kept.row : undefined;
  }
}
