import type { Scope } from '../vault/port.ts';

export function scopeFrom([scope, task_id, partition]: [string, string, number, ...unknown[]]): Scope {
  return { scope, task_id, partition };
}

/** libsql gives a blob as a Buffer or as an ArrayBuffer, by the call. */
export function bufferOf(blob: ArrayBuffer | Buffer): Buffer {
  return Buffer.isBuffer(blob) ? blob : Buffer.from(blob);
}
