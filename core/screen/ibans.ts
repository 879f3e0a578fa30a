import { countrySpecs } from 'ibantools';
import type { Report } from './finding.ts';

const START = /(?<![A-Za-z\d])[A-Za-z]{2}\d\d(?=[ -]?[A-Za-z\d]{4}[ -]?[A-Za-z\d]{4})/g;
const LETTER_OR_DIGIT = /[A-Za-z\d]/;

/** Each country's length and layout. Its own check digits are not asked for: a mistyped account is still personal. */
const FORMATS: ReadonlyMap<string, { length: number; layout: RegExp }> = new Map(
  Object.entries(countrySpecs).flatMap(([country, { chars, bban_regexp }]) =>
    chars && bban_regexp ? [[country, { length: chars, layout: new RegExp(bban_regexp) }]] : [],
  ),
);

function remainder97(iban: string): number {
  let remainder = 0;
  for (const char of iban.slice(4) + iban.slice(0, 4)) {
    const value = parseInt(char, 36);
    remainder = (remainder * (value > 9 ? 100 : 10) + value) % 97;
  }
  return remainder;
}

/** Where an IBAN of this length ends, if it is written whole or in groups of four. */
function endOf(text: string, start: number, length: number): number {
  const grouped = text[start + 4] === ' ' || text[start + 4] === '-';
  return start + length + (grouped ? Math.floor((length - 1) / 4) : 0);
}

export function findIbans(text: string, report: Report): boolean {
  if (text.length < 15 || text.search(START) < 0) return false;
  for (const { 0: head, index: start } of text.matchAll(START)) {
    const format = FORMATS.get(head.slice(0, 2).toUpperCase());
    if (!format) continue;
    const end = endOf(text, start, format.length);
    if (LETTER_OR_DIGIT.test(text.charAt(end))) continue;
    const iban = text.slice(start, end).replace(/[ -]/g, '').toUpperCase();
    if (iban.length !== format.length || !format.layout.test(iban.slice(4)) || remainder97(iban) !== 1) continue;
    if (report({ kind: 'iban', start, end })) return true;
  }
  return false;
}
