// The bytes that an installation keeps, by where they are.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import type { Contender } from './contenders.ts';
import type { Installation } from './installation.ts';
import { sum } from './usage.ts';

/** SQLite's journals are left out: they do not grow with the history. */
function bytesIn(folder: string, wanted: RegExp): number {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => wanted.test(name));
  return sum(names.map((name) => statSync(join(folder, name))).map((stats) => (stats.isFile() ? stats.size : 0)));
}

export async function storedBytes(contender: Contender): Promise<Record<string, number>> {
  const { data, env } = contender.installation as Installation;
  const ledger = bytesIn(join(data, 'ledger'), /(?<!-wal|-shm)$/);
  const { broker } = contender.pids();
  if (broker === undefined) return { log: bytesIn(data, /^log\.db$/), store: bytesIn(data, /^store\.db$/), ledger };
  const topics = (names: string): number =>
    process.platform === 'linux'
      ? bytesIn(`/proc/${broker}/cwd/data`, new RegExp(`^${env.PASSDOWN_TOPIC_PREFIX}(${names}).*/\\d+\\.log$`))
      : NaN;
  const redis = new Redis(env.PASSDOWN_REDIS_URL as string);
  const memory = await redis.info('memory').finally(() => redis.disconnect());
  return {
    permanent_topics: topics('commands|events|checkpoints'),
    agent_topics: topics('requests|agent'),
    redis: Number(/^used_memory:(\d+)/m.exec(memory)?.[1]),
    ledger,
  };
}
