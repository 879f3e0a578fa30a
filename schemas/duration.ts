const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 } as const;
const MAX_MS = 366 * UNIT_MS.d;

export const DURATION_PATTERN = /^(\d{1,12}(?:\.\d{1,3})?) ?(ms|s|m|h|d)$/;

/** Milliseconds for a duration such as `30s`; NaN if it is malformed, zero or longer than a year. */
export function durationMs(text: string): number {
  const [, amount, unit] = DURATION_PATTERN.exec(text) ?? [];
  const ms = Math.round(Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS]);
  return ms > 0 && ms <= MAX_MS ? ms : NaN;
}
