// The vault's part of a chaos run: faults of PostgreSQL, an admin who erases and holds, and a search for stray contents.
import { setTimeout as sleep } from 'node:timers/promises';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Handoff } from '../../schemas/handoff.ts';
import { runSql, type PostgresServer } from '../servers/postgres.ts';
import { everythingKept, placesWith } from '../support/vault.ts';
import type { Callers } from './callers.ts';
import { FREEZE_MS, type Faults, type Scene } from './faults.ts';
import type { Fleet } from './fleet.ts';

/** In every title, summary and rationale. No hash or base64 text can hold it. */
export const MARK = 'free~text';
/** Neither shares a factor with the number of kinds or of sources, so each of those is erased and held. */
const ERASE_EVERY = 9;
const HOLD_EVERY = 47;
/** How long a gateway that missed the news of an erasure may still show what it had read. */
const CACHE_MS = 10_000;
const READS_AT_ONCE = 50;
/** Of the tasks that the admin left alone. The export opens the contents of all. */
const READ_EVERY = 23;
const PREFIX = 'passdown.';

export interface Shown {
  title: string;
  rationale?: string;
  erased: boolean;
  hasPointer: boolean;
}

export interface Custody {
  /** The agent that asked. */
  source: string;
  title: string;
  /** With the result. */
  first: Shown;
  held?: boolean;
  /** `acknowledged`, or the code of the refusal. */
  erasure?: string;
  /** At the end of the run, if it was read back. */
  last?: Shown;
}

export function shownBy(handoff: Handoff): Shown {
  const { title, rationale, erased = false } = handoff;
  return { title, rationale, erased, hasPointer: JSON.stringify(handoff).includes('sealed:') };
}

export function vaultFaults({ pick }: Scene, postgres: PostgresServer): Faults {
  return {
    async 'kill the vault'() {
      await postgres.kill();
      await sleep(1000 + pick(3000));
      await postgres.start();
    },
    // Each connection has a process of its own.
    async 'freeze the vault'() {
      const rows = await runSql(postgres.url, 'SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()');
      const signalAll = (signal: NodeJS.Signals): void => {
        for (const pid of [postgres.pid, ...rows.map((row) => Number(row.pid))]) {
          try {
            process.kill(pid, signal);
          } catch (error) {
            if (error.code !== 'ESRCH') throw error;
          }
        }
      };
      signalAll('SIGSTOP');
      await sleep(FREEZE_MS);
      signalAll('SIGCONT');
    },
  };
}

/** Erases some of the tasks that have ended, and tries to erase some that it has put under a hold. */
export async function actAsAdmin(callers: Callers, index: number, task_id: string, custody: Custody): Promise<void> {
  custody.held = index % HOLD_EVERY === 0;
  if (custody.held) await callers.call('admin', 'POST', '/v1/holds', { task_id });
  else if (index % ERASE_EVERY !== 0) return;
  custody.erasure = await callers.call('admin', 'POST', '/v1/erasures', { task_id }).then(
    () => 'acknowledged',
    (error) => (error instanceof PassdownError ? error.code : Promise.reject(error)),
  );
}

export async function readBack(callers: Callers, stories: { request_id?: string; custody?: Custody }[]): Promise<void> {
  await sleep(CACHE_MS);
  const left = stories.filter(({ custody }, index) => custody && (custody.erasure || index % READ_EVERY === 0));
  const reader = async (): Promise<void> => {
    for (let story; (story = left.pop());) {
      const { request_id, custody } = story;
      custody.last = shownBy(await callers.call(`agent:${custody.source}`, 'GET', `/v1/handoffs/${request_id}`));
    }
  };
  await Promise.all(Array.from({ length: READS_AT_ONCE }, reader));
}

async function markedTopics(brokers: string): Promise<string[]> {
  const log = new KafkaLog({ brokers: brokers.split(','), prefix: PREFIX }, realRuntime());
  const found = new Set<string>();
  try {
    for (const topic of [TOPIC.commands, TOPIC.events, TOPIC.undelivered]) {
      for (let partition = await log.partitionsOf(topic); partition-- > 0;) {
        for (let from = 0, end = await log.end(topic, partition); from < end;) {
          const records = await log.read(topic, partition, from, 8_000_000);
          if (records.some(({ value }) => value.includes(MARK))) found.add(`the topic ${topic}`);
          from = records.at(-1).offset + 1;
        }
      }
    }
  } finally {
    await log.close();
  }
  return [...found];
}

/** One sentence for each place that holds what it must not. Call it before an export, which opens the contents. */
export async function strayContents(fleet: Fleet, postgres: PostgresServer | undefined): Promise<string[]> {
  const cluster = postgres && fleet.env;
  const kept = await everythingKept({ data: fleet.folder, logs: () => fleet.logs(), cluster, prefix: 'passdown' }, []);
  const places = [...placesWith(kept, MARK), ...(cluster ? await markedTopics(cluster.PASSDOWN_KAFKA_BROKERS) : [])];
  const problems = places.map((place) => `There is free content in ${place}`);
  if (!postgres) return problems;
  const [{ schema }] = await runSql(
    postgres.url,
    `SELECT schemaname AS schema FROM pg_tables WHERE tablename = 'items'`,
  );
  const left = await runSql(
    postgres.url,
    `SELECT DISTINCT task_id FROM "${schema}".items JOIN "${schema}".scopes USING (scope) WHERE key IS NULL`,
  );
  return [...problems, ...left.map(({ task_id }) => `${task_id} is erased, and still has rows in the vault`)];
}
