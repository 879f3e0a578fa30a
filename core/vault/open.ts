// Puts the vault's values back, for whoever may see them.
import type { CheckResult } from '../../schemas/checks.ts';
import type { Handoff, Hop } from '../../schemas/handoff.ts';
import { withInstructionTexts } from '../checks/conflicts.ts';
import { isSealed, pointersOf, withValues, type Content } from './pointers.ts';

/** `damaged` stands for a value that is missing though its scope was not erased, or that does not match its pointer. */
export type Reading = Content | 'erased' | 'damaged';
/** By pointer. A pointer with no entry stays as it is. */
export type Readings = ReadonlyMap<string, Reading>;

/** An export or a bundle may have left a value out. */
export type Shown = Reading | 'left out';
/** Gives an auditor's values, in the order of their pointers. */
export type ReadContents = (pointers: string[]) => Promise<Shown[]>;

/** These fields are no text, or are a hash, so they are left out where their value is gone. */
const LEFT_OUT = new Set([
  'facts',
  'pointers',
  'trace',
  'attempts',
  'metadata',
  'resume_state',
  'subjects',
  'answer_schema',
  'salt',
  'shown_hash',
]);

/** The value with its pointers opened. A text that is gone reads `[erased]` or `[damaged]`. */
export function opened<T>(value: T, readings: ReadonlyMap<string, Shown>): T {
  return withValues(value, (pointer, key) => {
    const reading = readings.get(pointer);
    if (typeof reading === 'object') return JSON.parse(reading.text);
    return reading === undefined ? pointer : LEFT_OUT.has(key) ? undefined : `[${reading}]`;
  });
}

/** What to call a choice: its label, or its id where the label is gone. */
export function labelOrId(label: string | undefined, id: string | undefined): string | undefined {
  return !label || label === '[erased]' || label === '[damaged]' ? id : label;
}

/** The router hashed its own summary with the pointer in it. Without the salt, nobody checks the words against that. */
export function withoutRouterSalt(hop: Hop): Hop {
  const { context } = hop;
  const quotes = context && !isSealed(context.salt) && pointersOf(context.summary).length > 0;
  return quotes ? { ...hop, context: { ...context, salt: undefined } } : hop;
}

/** `readings` are those of the view's own pointers. */
export function openedView(view: Handoff, readings: Readings): Handoff {
  if (readings.size === 0) return view;
  const whole = opened({ ...view, pointers: undefined, hops: view.hops.map(withoutRouterSalt) } as Handoff, readings);
  whole.pointers = view.pointers && [...new Set(whole.hops.flatMap(({ context }) => context?.pointers ?? []))];
  for (const reading of readings.values()) if (reading === 'erased') whole.erased = true;
  return whole;
}

export function openedCheck(check: CheckResult, readings: Readings): CheckResult {
  const textOf = (pointer: string): string => opened(pointer, readings);
  return { ...check, reasons: check.reasons.map((reason) => withInstructionTexts(reason, textOf)) };
}
