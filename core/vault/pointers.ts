// With a vault, the log holds a pointer in place of each free value. A pointer commits to its value, so that whoever
// is given the value and its salt can check them against the ledger.
import { hashOf, sha256 } from '../engine/canonical.ts';

export const POINTER_START = 'sealed:';
/** A pointer may end in the row that its value shares with others, or in the size of a larger value. */
const POINTERS = /sealed:[0-9a-f]{24}:[0-9a-f]{64}(?::(?:[0-9a-f]{16}|\d{1,5}k))?/g;
const ONE_POINTER = new RegExp(`^${POINTERS.source}$`);
const POINTER_HERE = new RegExp(POINTERS.source, 'y');
const SCOPE_AT = POINTER_START.length;
const DIGEST_AT = SCOPE_AT + 25;
const SHORTEST = DIGEST_AT + 64;
export const ROW_LENGTH = 16;
/** The pointer to a larger value gives its size, so that a reader can make room first. */
export const SMALL_BYTES = 4096;

/** What a pointer stands for. */
export interface Content {
  /** 32 hex digits, keyed by the scope and the value. Without it, a guess cannot be checked against the pointer. */
  salt: string;
  /** The value, as JSON on one line. */
  text: string;
}

/** Gives a value with its pointers opened. */
export type Open = <T>(value: T) => T;

/** Of a row in the vault. */
export interface ContentAddress {
  scope: string;
  digest: string;
}

/** What is erased as a whole: all that a task has been sent since it began, or since it was last erased. */
export function scopeOf(taskId: string, erasures: number): string {
  return hashOf([taskId, erasures]).slice(0, 24);
}

export function pointerTo(
  scope: string,
  { salt, text }: Content,
  sharedRow?: string,
  bytes = Buffer.byteLength(text),
): string {
  const ending = bytes > SMALL_BYTES ? `:${Math.ceil(bytes / 1024)}k` : sharedRow ? `:${sharedRow}` : '';
  return `sealed:${scope}:${sha256(salt + text)}${ending}`;
}

/** Undefined for a value that has a row of its own. */
export function sharedRowOf(pointer: string): string | undefined {
  return pointer.length === SHORTEST + 1 + ROW_LENGTH ? pointer.slice(-ROW_LENGTH) : undefined;
}

export function addressOf(pointer: string): ContentAddress {
  const digest = sharedRowOf(pointer) ?? pointer.slice(DIGEST_AT, SHORTEST);
  return { scope: pointer.slice(SCOPE_AT, DIGEST_AT - 1), digest };
}

/** Thirty bits, from the first eight characters of its digest and its own last eight. Two pointers may share it. */
export function shortHashOf(pointer: string): number {
  let hash = 0;
  for (let at = 0; at < 8; at++)
    hash =
      (Math.imul(hash, 961) + 31 * pointer.charCodeAt(DIGEST_AT + at) + pointer.charCodeAt(pointer.length - 1 - at)) |
      0;
  return hash & 0x3fffffff;
}

const mayHoldPointer = (text: string): boolean => text.length >= SHORTEST && text.includes(POINTER_START);

export function isSealed(value: unknown): boolean {
  return typeof value === 'string' && ONE_POINTER.test(value);
}

/** The distinct pointers in a text, such as a record's. */
export function pointersIn(text: string): string[] {
  return mayHoldPointer(text) ? [...new Set(text.match(POINTERS))] : [];
}

/** At least one pointer for each row that a decision names. */
export function rowPointersIn(text: string): string[] {
  const found: string[] = [];
  let lastRow: string | undefined;
  for (let at = 0; (at = text.indexOf(POINTER_START, at)) >= 0; at += SCOPE_AT) {
    // Most follow another of the same row, and need not be matched.
    if (lastRow && text[at + SHORTEST] === ':' && text.startsWith(lastRow, at + SHORTEST + 1)) continue;
    POINTER_HERE.lastIndex = at;
    const pointer = POINTER_HERE.exec(text)?.[0];
    if (pointer === undefined) continue;
    found.push(pointer);
    lastRow = sharedRowOf(pointer) ?? lastRow;
  }
  return found;
}

function collect(value: unknown, found: string[]): string[] {
  if (typeof value === 'string') {
    if (!mayHoldPointer(value)) return found;
    if (ONE_POINTER.test(value)) found.push(value);
    else for (const pointer of value.match(POINTERS) ?? []) found.push(pointer);
  } else if (Array.isArray(value)) {
    for (const item of value) collect(item, found);
  } else if (typeof value === 'object') {
    for (const name in value) collect((value as Record<string, unknown>)[name], found);
  }
  return found;
}

/** The distinct pointers anywhere in a value. */
export function pointersOf(value: unknown): string[] {
  const found = collect(value, []);
  return found.length > 1 ? [...new Set(found)] : found;
}

/** About how much a value grows when it is opened. */
export function bytesBehind(value: unknown): number {
  let kib = 0;
  for (const pointer of pointersOf(value)) kib += pointer.endsWith('k') ? parseInt(pointer.slice(SHORTEST + 1)) : 1;
  return 1024 * kib;
}

/**
 * A value with each pointer replaced by what `valueOf` gives. A pointer within a sentence is replaced by its text.
 * What is put in is not searched again, and what holds no pointer is not copied.
 */
export function withValues<T>(value: T, valueOf: (pointer: string, key: string) => unknown, key = ''): T {
  if (typeof value === 'string') {
    if (!mayHoldPointer(value)) return value;
    return (isSealed(value) ? valueOf(value, key) : value.replace(POINTERS, (own) => String(valueOf(own, '')))) as T;
  }
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    let items: unknown[] | undefined;
    for (let index = 0; index < value.length; index++) {
      const item: unknown = withValues(value[index], valueOf);
      if (item !== value[index]) (items ??= value.slice())[index] = item;
    }
    return (items ?? value) as T;
  }
  let copy: T | undefined;
  for (const name in value) {
    const member = withValues(value[name], valueOf, name);
    if (member !== value[name]) (copy ??= { ...value })[name] = member;
  }
  return copy ?? value;
}

/** In this form, equal values of a task have equal pointers, whichever commands brought them. */
export function withoutRows<T>(value: T): T {
  return withValues(value, (pointer) => (sharedRowOf(pointer) ? pointer.slice(0, SHORTEST) : pointer));
}
