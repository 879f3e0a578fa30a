import { findAll, kindOfNumber } from '../../core/screen/find.ts';
import type { Kind } from '../../core/screen/finding.ts';

export interface MaskOptions {
  /** What stands in for a finding, such as a pointer into your own vault. By default `[email]`, `[card]` and so on. */
  replace?(kind: Kind, value: string): string;
}

type Replace = NonNullable<MaskOptions['replace']>;

/** Taking one finding out can uncover its neighbour, so a text is searched again. */
const PASSES = 4;

function maskText(original: string, key: string | undefined, replace: Replace): string {
  let text = original;
  for (let pass = 0; pass < PASSES; pass++) {
    const findings = findAll(text, { key });
    if (findings.length === 0) return text;
    let [masked, at] = ['', 0];
    for (const { kind, start, end } of findings) {
      masked += text.slice(at, start) + replace(kind, text.slice(start, end));
      at = end;
    }
    text = masked + text.slice(at);
  }
  return findAll(text, { key }).length === 0 ? text : '[masked]';
}

function maskValue(value: unknown, key: string | undefined, replace: Replace): unknown {
  if (typeof value === 'string') return maskText(value, key, replace);
  if (typeof value === 'number') {
    const kind = kindOfNumber(value, key);
    return kind ? replace(kind, String(value)) : value;
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => maskValue(item, key, replace));
  if ('toJSON' in value && typeof value.toJSON === 'function') return maskValue(value.toJSON(), key, replace);
  const members = Object.entries(value).map(([name, member], index) => {
    const masked = maskText(name, undefined, replace);
    // Two keys can mask to the same text, and neither member may be lost.
    return [masked === name ? name : `${masked}#${index}`, maskValue(member, masked, replace)];
  });
  return Object.fromEntries(members);
}

/** A copy of a JSON value without the personal data and the secrets that intake would refuse. */
export function mask<T>(value: T, { replace = (kind) => `[${kind}]` }: MaskOptions = {}): T {
  return maskValue(value, undefined, replace) as T;
}
