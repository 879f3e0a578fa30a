// Values as people and spreadsheets write them.

const YES = /^(?:1(?:[.,]0+)?|true|t|yes|y|correct|right|wahr|ja|vrai|oui|verdadero|s[ií])$/i;
const NO = /^(?:0(?:[.,]0+)?|false|f|no|n|incorrect|wrong|falsch|nein|faux|non|falso)$/i;
const NUMBER = /^\+?(\d+[.,]?\d*|[.,]\d+)(?:e([+-]?\d{1,3}))?\s*(%)?$/i;

/** Without what a spreadsheet adds to keep a cell as text: a leading apostrophe, or `="…"`. */
export function cellText(value: unknown): string {
  if (value === undefined || value === null) return '';
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return text
    .normalize('NFKC')
    .trim()
    .replace(/^'|^="(.*)"$/, '$1');
}

/** `Rule Engine`, `rule_engine` and `ruleEngine` are one column. */
export const columnName = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

export function yesOrNo(text: string): boolean | undefined {
  if (YES.test(text)) return true;
  return NO.test(text) ? false : undefined;
}

/** A number from 0 to 1, or a percentage. Within that range a comma can only be a decimal mark. */
export function shareOf(text: string): number | undefined {
  const [, digits, exponent = '0', percent] = NUMBER.exec(text.length > 400 ? '' : text) ?? [];
  // The exponent moves the point, where a division would make 85.1% differ from 0.851 in the last place.
  const value = Number(`${digits?.replace(',', '.')}e${Number(exponent) - (percent ? 2 : 0)}`);
  return value <= 1 ? value : undefined;
}
