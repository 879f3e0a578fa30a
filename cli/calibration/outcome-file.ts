// Reads outcomes from CSV, JSON Lines or a JSON list. What cannot be read is refused with its line.
import { CsvError, parse } from 'csv-parse/sync';
import type { Outcome } from '../../core/calibration/calibrate.ts';
import { SIGNAL_NAMES } from '../../core/calibration/curve.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { cellText, columnName, shareOf, yesOrNo } from './cells.ts';

export interface Outcomes {
  outcomes: Outcome[];
  notes: string[];
}

const COLUMNS = ['correct', 'confidence', ...SIGNAL_NAMES] as const;
type Column = (typeof COLUMNS)[number];
type Row = { place: string } & Partial<Record<Column, string>>;
type Refuse = (place: string, cause: string) => never;

const DELIMITERS = [',', ';', '\t', '|'];
const MAX_TITLE_LINES = 100;
const NEEDED = `"correct", and "confidence" or the signals (${SIGNAL_NAMES.join(', ')})`;

function columnOf(heading: string): Column | undefined {
  const name = columnName(heading);
  return COLUMNS.find((column) => column.replace('_', '') === name);
}

/** The first line that names the columns. Whatever is above it is a title. */
function findHeader(text: string, refuse: Refuse): { line: number; offset: number; delimiter: string } {
  let offset = 0;
  let nearest = 1;
  for (const [index, line] of text.split('\n', MAX_TITLE_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const found = new Set(line.split(delimiter, 20_000).flatMap((heading) => columnOf(heading) ?? []));
      if (found.has('correct') && found.size > 1) return { line: index + 1, offset, delimiter };
      if (found.size > 0 && nearest === 1) nearest = index + 1;
    }
    offset += line.length + 1;
  }
  return refuse(`line ${nearest}`, `no header names the columns ${NEEDED}`);
}

function csvRows(text: string, refuse: Refuse): Row[] {
  const { line, offset, delimiter } = findHeader(text, refuse);
  const rows: Row[] = [];
  let header: (Column | undefined)[] | undefined;
  let next = line;
  const take = (cells: string[], { lines }: { lines: number }): null => {
    const row: Row = { place: `line ${next}` };
    next = line + lines;
    if (!header) {
      header = cells.map(columnOf);
      const twice = header.find((column, index) => column && header?.indexOf(column) !== index);
      return twice ? refuse(row.place, `two columns are named "${twice}"`) : null;
    }
    if (cells.slice(header.length).some((cell) => cell.trim() !== '')) {
      const hint = delimiter === ',' ? '. A decimal comma needs quotes, or semicolons between the cells' : '';
      refuse(row.place, `it has ${cells.length} cells, and the header has ${header.length}${hint}`);
    }
    header.forEach((column, index) => column && (row[column] = cellText(cells[index])));
    // Files that were joined repeat their header.
    if (row.correct?.toLowerCase() !== 'correct' || !COLUMNS.slice(1).some((column) => columnOf(row[column] ?? '')))
      rows.push(row);
    return null;
  };
  try {
    const options = { delimiter, relax_column_count: true, relax_quotes: true, ltrim: delimiter !== '\t' };
    parse(text.slice(offset), { ...options, record_delimiter: '\n', on_record: take });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    refuse(`line ${next}`, 'a quote is opened and not closed where its cell ends');
  }
  return rows;
}

function jsonRow(value: unknown, place: string, refuse: Refuse): Row {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) refuse(place, 'it is not a JSON object');
  const row: Row = { place };
  const { signals } = value as { signals?: object };
  for (const [key, member] of Object.entries({ ...value, ...signals })) {
    const column = columnOf(key);
    if (column) row[column] = cellText(member);
  }
  return row;
}

function jsonRows(text: string, refuse: Refuse): Row[] {
  const parsed = (json: string, line: number): unknown => {
    try {
      return JSON.parse(json);
    } catch (error) {
      const position = Number(/at position (\d+)/.exec((error as Error).message)?.[1] ?? 0);
      return refuse(`line ${line + json.slice(0, position).split('\n').length - 1}`, 'it is not valid JSON');
    }
  };
  if (text.trimStart().startsWith('[')) {
    return (parsed(text, 1) as unknown[]).map((item, index) => jsonRow(item, `item ${index + 1}`, refuse));
  }
  return text
    .split('\n')
    .flatMap((line, index) =>
      line.trim() ? jsonRow(parsed(line.trim(), index + 1), `line ${index + 1}`, refuse) : [],
    );
}

function outcomesOf(all: Row[], refuse: Refuse): Outcomes {
  const rows = all.filter((row) => COLUMNS.some((column) => row[column]));
  const has = (column: Column): boolean => rows.some((row) => row[column]);
  const bySignals = has('confidence') ? SIGNAL_NAMES.every(has) : SIGNAL_NAMES.some(has);
  const judged = rows.filter((row) => row.correct);
  if (all[0] && judged.length === 0) refuse(all[0].place, `no row has a value for each of ${NEEDED}`);
  const wrong = (row: Row, column: Column, wanted: string): never =>
    refuse(row.place, `${column} is ${row[column] ? `"${row[column].slice(0, 40)}"` : 'empty'}; it must be ${wanted}`);
  const share = (row: Row, column: Column): number =>
    shareOf(row[column] ?? '') ?? wrong(row, column, 'a number from 0 to 1, or a percentage such as 85%');

  const outcomes = judged.map((row): Outcome => {
    const correct = yesOrNo(row.correct ?? '') ?? wrong(row, 'correct', '1 or 0, yes or no, or true or false');
    if (!bySignals) return { correct, confidence: share(row, 'confidence') };
    const given = SIGNAL_NAMES.filter((name) => row[name]);
    if (given.length === 0) refuse(row.place, 'it has none of the three signals');
    return { correct, signals: Object.fromEntries(given.map((name) => [name, share(row, name)])) };
  });
  const note = (some: Row[], what: string): string[] =>
    some[0] ? [`${some.length} row(s) ${what}; the first is ${some[0].place}.`] : [];
  const open = rows.filter((row) => !row.correct);
  const partial = bySignals ? judged.filter((row) => SIGNAL_NAMES.some((name) => !row[name])) : [];
  return {
    outcomes,
    notes: [
      ...note(open, 'have nothing under "correct" and are left out'),
      ...note(partial, 'lack a signal, which counts as 0 here as it does in the router'),
    ],
  };
}

export function parseOutcomes(source: string, fileName: string): Outcomes {
  const refuse: Refuse = (place, cause) => {
    throw new PassdownError('invalid_request', `${fileName}, ${place}: ${cause}`);
  };
  // Old Windows tools end a file with Ctrl-Z.
  const text = source
    .replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : '\n'.repeat(ends.length)))
    .replaceAll('\uFEFF', '')
    .replaceAll('\x1a', '');
  if (text.trim() === '') refuse('line 1', 'the file is empty');
  // Comments and code fences become empty lines, so that line numbers hold.
  const json = text.replace(/^(?:#|\/\/|```).*/gm, '');
  const isJson = /^(?:\{|\[\s*[{\]])/.test(json.trimStart());
  return outcomesOf(isJson ? jsonRows(json, refuse) : csvRows(text, refuse), refuse);
}
