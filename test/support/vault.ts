// Looks for text wherever an installation keeps things.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { recordsOf } from './kcat.ts';
import { ledgerBytes } from './ledger-blocks.ts';

export function filesIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

async function redisText(site) {
  const redis = new Redis(site.cluster.PASSDOWN_REDIS_URL);
  try {
    const keys = await redis.keys(`*${site.prefix}*`);
    if (keys.length === 0) throw new Error('Redis has no key of this installation');
    const read = {
      hash: (key) => redis.hgetall(key),
      zset: (key) => redis.zrange(key, '0', '-1'),
      string: (key) => redis.get(key),
      // It has expired since it was listed.
      none: () => null,
    };
    return JSON.stringify([keys, await Promise.all(keys.map(async (key) => read[await redis.type(key)](key)))]);
  } finally {
    redis.disconnect();
  }
}

/** Deletes this installation's keys, and none of the others that share the server. */
export async function emptyRedis(site) {
  const redis = new Redis(site.cluster.PASSDOWN_REDIS_URL);
  try {
    await redis.del(await redis.keys(`*${site.prefix}*`));
  } finally {
    redis.disconnect();
  }
}

/** By place: the files, the logs, and on a cluster the permanent topics and Redis. */
export async function everythingKept(site, topics = ['commands', 'events']) {
  const kept = Object.fromEntries(filesIn(site.data).map((file) => [file, readFileSync(file, 'latin1')]));
  kept.logs = site.logs();
  for (const file of Object.keys(kept)) if (file.endsWith('catalog.db')) kept[`${file} unpacked`] = ledgerBytes(file);
  if (!site.cluster) return kept;
  for (const topic of topics) kept[topic] = JSON.stringify(await recordsOf(site, topic));
  return { ...kept, redis: await redisText(site) };
}

export const placesWith = (kept, text) => Object.keys(kept).filter((place) => kept[place].includes(text));
