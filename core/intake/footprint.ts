import type { Command } from '../../schemas/commands.ts';

/** About how much memory V8 spends on an empty object, which is three bytes of JSON. */
const CONTAINER_BYTES = 64;

function containersIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  let count = 1;
  if (Array.isArray(value)) for (const item of value) count += containersIn(item);
  else for (const key in value) count += containersIn((value as Record<string, unknown>)[key]);
  return count;
}

/** About how much memory a value takes that was parsed from text of this length. */
export function parsedSizeOf(value: object, textBytes: number): number {
  return textBytes + CONTAINER_BYTES * containersIn(value);
}

/** About how much memory a parsed command takes. Queues and caches are bounded by this, and not by its text. */
export function footprintOf({ bytes = 0, body }: Command): number {
  return parsedSizeOf(body, bytes);
}
