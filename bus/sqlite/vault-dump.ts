// Reads the embedded vault out a page at a time, still encrypted, for `passdown migrate`.
import type { Item, ScopePart } from '../vault/storage.ts';
import { Bulk, type Sqlite } from './database.ts';
import { bufferOf, scopeFrom } from './vault-rows.ts';

const DUMP_ROWS = 1000;
const DUMP_BYTES = 4 * 1024 * 1024;

export type DumpPlace = [scopeId: number, digest: string];

export function partsAfter(db: Sqlite, [afterId, afterDigest]: DumpPlace): { parts: ScopePart[]; last?: DumpPlace } {
  // A scope with no items is one row, with an empty digest. The sizes come first, so that no more is read than fits.
  const rows = db
    .prepare(
      `SELECT id, ifnull(digest, ''), ifnull(length(bytes), 0) FROM scopes LEFT JOIN items ON scope_id = id
     WHERE id >= ?1 AND (id > ?1 OR digest > ?2) ORDER BY id, digest LIMIT ${DUMP_ROWS}`,
    )
    .raw()
    .all([afterId, afterDigest]) as [number, string, number][];
  let room = DUMP_BYTES;
  const fitting = rows.filter(([, , bytes], index) => (room -= bytes) >= 0 || index === 0);
  const last = fitting.at(-1);
  if (!last) return { parts: [] };
  const parts = new Map<number, ScopePart>();
  const scopes = new Bulk(
    db,
    `SELECT scope, task_id, part, id, written_ms, iif(erased, NULL, key),
       (SELECT json_group_array(subject) FROM subjects WHERE scope_id = id) FROM scopes WHERE id IN (VALUES ROWS)`,
    1,
  ).all<[string, string, number, number, number, ArrayBuffer | null, string]>([...new Set(fitting.map(([id]) => id))]);
  for (const row of scopes) {
    const [, , , id, writtenMs, key, about] = row;
    const subjects = JSON.parse(about) as string[];
    parts.set(id, { ...scopeFrom(row), writtenMs, key: key && bufferOf(key), subjects, items: [] });
  }
  const items = new Bulk(
    db,
    `SELECT scope_id, digest, kind, count, unlogged_ms, bytes FROM (VALUES ROWS)
     CROSS JOIN items ON scope_id = column1 AND digest = column2`,
    2,
  ).all<[number, string, Item['kind'], number, number | null, ArrayBuffer]>(
    fitting.flatMap(([id, digest]) => [id, digest]),
  );
  for (const [id, digest, kind, count, unloggedMs, bytes] of items)
    parts.get(id)?.items.push({ digest, kind, count, unloggedMs, bytes: bufferOf(bytes) });
  return { parts: [...parts.values()], last: [last[0], last[1]] };
}
