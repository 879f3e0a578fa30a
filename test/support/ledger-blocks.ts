// The ledger's compressed records, read and changed behind its back.
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import Database from 'libsql';
import { packBlocks } from '../../services/ledger/blocks.ts';

const bytesOf = ([packed]) => brotliDecompressSync(Buffer.from(packed));

function query(file, sql, values = []) {
  const db = new Database(file);
  try {
    db.exec('PRAGMA busy_timeout = 10000');
    const statement = db.prepare(sql);
    return sql.startsWith('SELECT') ? statement.raw().all(values) : statement.run(values);
  } finally {
    db.close();
  }
}

export const inCatalog = (data, ...asked) => query(join(data, 'ledger', 'catalog.db'), ...asked);

/** What a search of the files' bytes cannot see. A chaos run's is longer than a string can be. */
export function ledgerBytes(catalogFile) {
  return Buffer.concat(query(catalogFile, 'SELECT packed FROM blocks ORDER BY shard, number').map(bytesOf));
}

/** A change that leaves the block's checksum right. */
export async function rewriteFirstBlock(data, from, to) {
  const where = 'WHERE shard = 0 AND number = 0';
  const text = bytesOf(inCatalog(data, `SELECT packed FROM blocks ${where}`)[0]).toString('latin1');
  const [{ checksum, packed }] = await packBlocks(Buffer.from(text.replace(from, to), 'latin1'), 0);
  inCatalog(data, `UPDATE blocks SET checksum = ?, packed = ? ${where}`, [checksum, packed]);
}
