import { randomBytes } from 'node:crypto';

const POOL_BYTES = 8192;
let pool = Buffer.alloc(0);
let used = 0;

/** A few secure random bytes. They are drawn in bulk, because a call costs far more than its bytes do. */
export function fewRandomBytes(length: number): Buffer {
  if (used + length > pool.length) [pool, used] = [randomBytes(POOL_BYTES), 0];
  return pool.subarray(used, (used += length));
}
