/** RFC 3339 in UTC with milliseconds. Such strings sort as the times do, and the rules compare them that way. */
export function timeAt(ms: number): string {
  return new Date(ms).toISOString();
}

export function later(time: string, ms: number): string {
  return timeAt(Date.parse(time) + Math.round(ms));
}
