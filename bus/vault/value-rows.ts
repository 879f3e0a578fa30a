// How values lie in a row before it is encrypted: a line for each, which is its salt and then its JSON.
import { addressOf, pointerTo, sharedRowOf, type Content } from '../../core/vault/pointers.ts';
import { groupBy } from '../log/batches.ts';
import { KIND, type Item } from './storage.ts';

const SALT_LENGTH = 32;
const NEWLINE = 0x0a;

export function rowsOf(contents: [pointer: string, content: Content][]): Item[] {
  return [...groupBy(contents, ([pointer]) => addressOf(pointer).digest)].map(([digest, own]) => ({
    digest,
    kind: KIND.value,
    count: own.length,
    bytes: Buffer.from(own.map(([, { salt, text }]) => salt + text).join('\n')),
  }));
}

/** The values in this pointer's row. Each one's pointer is derived from it, so none can pass for another. */
export function* valuesIn(row: Buffer, pointer: string): Generator<[pointer: string, content: Content]> {
  const { scope } = addressOf(pointer);
  for (let start = 0, end; start < row.length; start = end + 1) {
    end = row.indexOf(NEWLINE, start);
    if (end < 0) end = row.length;
    // Decoded apart, so that a short value in a cache does not keep its whole row in memory.
    const textAt = start + SALT_LENGTH;
    const content = { salt: row.toString('utf8', start, textAt), text: row.toString('utf8', textAt, end) };
    yield [pointerTo(scope, content, sharedRowOf(pointer)), content];
  }
}

/** One of these pointers for each row that they name. */
export function onePerRow(pointers: string[]): string[] {
  const byRow = new Map<string, string>();
  for (const pointer of pointers) {
    const { scope, digest } = addressOf(pointer);
    byRow.set(scope + digest, pointer);
  }
  return [...byRow.values()];
}
