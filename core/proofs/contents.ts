// The values that travel beside an export's or a bundle's records. The records are signed and hold the pointers, and a
// pointer commits to its value, so a value needs no signature of its own.
import type { ContentEntry } from '../../schemas/contents.ts';
import { addressOfAttachment, attachmentIdOf, attachmentsIn } from '../vault/attachments.ts';
import type { Shown } from '../vault/open.ts';
import { addressOf, pointersIn, pointerTo, sharedRowOf } from '../vault/pointers.ts';
import { ProofError } from './note.ts';

/** Of the distinct values and attachments that the records point to. */
export interface ContentCounts {
  verified: number;
  /** Absent, and the records hold their erasure. */
  erased: number;
  /** Absent for any other reason. */
  missing: number;
}

export const isAttachment = (pointer: string): boolean => pointer.startsWith('att_');

/** An attachment's id counts as the pointer to its description. */
export function allPointersIn(text: string): string[] {
  return [...pointersIn(text), ...attachmentsIn(text)];
}

export function scopeOfPointer(pointer: string): string {
  return (isAttachment(pointer) ? addressOfAttachment(pointer) : addressOf(pointer)).scope;
}

export function shownBy(entry: ContentEntry | undefined): Shown {
  return entry === undefined ? 'left out' : 'gone' in entry ? entry.gone : entry;
}

/** Throws a `ProofError` that needs a subject. The shape is checked by hand, because the client must not load zod. */
export function checkContent(value: unknown): ContentEntry {
  const { pointer, salt, text, gone } = (value ?? {}) as Record<string, unknown>;
  if (typeof pointer !== 'string' || allPointersIn(pointer)[0] !== pointer) throw new ProofError('has no pointer');
  const isGone = gone === 'erased' || gone === 'damaged' || gone === 'left out';
  if (isGone && salt === undefined && text === undefined) return { pointer, gone };
  // The salt's length is fixed, or characters could move between it and the text.
  const whole = typeof salt === 'string' && /^[0-9a-f]{32}$/.test(salt) && typeof text === 'string';
  if (!whole || !text.isWellFormed() || gone !== undefined) throw new ProofError('has no salt and text');
  const [scope, content] = [scopeOfPointer(pointer), { salt, text }];
  const derived = isAttachment(pointer)
    ? attachmentIdOf(scope, content)
    : pointerTo(scope, content, sharedRowOf(pointer));
  if (derived !== pointer) throw new ProofError('does not match its pointer: it was changed');
  return { pointer, salt, text };
}
