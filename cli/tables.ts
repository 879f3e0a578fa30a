// Rows for a terminal and for a spreadsheet. In both, users' text stays text.
import { plain } from './output.ts';

const MAX_CELL = 48;

/** The first row is the headings. Long cells are cut. */
export function tableLines(rows: string[][]): string[] {
  const cut = (cell: string): string => (cell.length > MAX_CELL ? `${cell.slice(0, MAX_CELL - 1)}…` : cell);
  const cells = rows.map((row) => row.map((cell) => plain(cut(cell)).toWellFormed()));
  const widths = cells.reduce<number[]>(
    (most, row) => row.map(({ length }, at) => Math.max(length, most[at] ?? 0)),
    [],
  );
  return cells.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/**
 * A cell that a spreadsheet would run as a formula gets an apostrophe before it. So does what follows a semicolon,
 * since some locales split there and then disregard the quotes.
 */
export function csvLine(cells: string[]): string {
  const inert = (cell: string): string => plain(cell).replace(/(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return `${cells.map((cell) => `"${inert(cell).replaceAll('"', '""')}"`).join(',')}\r\n`;
}
