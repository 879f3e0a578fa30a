/**
 * `{ ...base, ...more }`, for the path of every command. Node 20 gives each literal that begins with a spread and then
 * gains a key a hidden class of its own, which makes it and every later read of it several times slower.
 * Not for a caller's JSON, whose own `__proto__` key would set the prototype.
 */
export function merged<A extends object, B extends object>(base: A, more: B): Omit<A, keyof B> & B {
  return Object.assign({}, base, more);
}
