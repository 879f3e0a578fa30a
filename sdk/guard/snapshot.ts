/** Under intake's limit of 64, with room for the request around a trace step. */
const MAX_DEPTH = 56;

function copy(value: unknown, around: object[]): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number') {
    return Number.isFinite(value) && Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : String(value);
  }
  if (typeof value !== 'object') return typeof value === 'boolean' ? value : undefined;
  if (value === null) return null;
  if (around.includes(value)) return { omitted_cycle: true };
  if (around.length >= MAX_DEPTH) return { omitted_depth: true };
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return { omitted_bytes: value.byteLength };
  const inner = (member: unknown): unknown => copy(member, [...around, value]);
  if (value instanceof Error) return inner(`${value.name}: ${value.message}`);
  if ('toJSON' in value && typeof value.toJSON === 'function') return inner(value.toJSON());
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, (item) => inner(item) ?? null);
  const members: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(members.map(([key, member]) => [String(key).toWellFormed(), inner(member)]));
}

/** Whatever a tool returned, as it is now and as JSON that intake accepts. An odd value must not block a handoff. */
export function snapshot(value: unknown): unknown {
  return copy(value, []);
}
