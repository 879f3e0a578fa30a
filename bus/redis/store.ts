import type { Redis } from 'ioredis';
import type { Commit, Range, Snapshot, Store } from '../ports.ts';
import { Fatal, type Runtime } from '../runtime.ts';
import { RedisConnection } from './connection.ts';
import type { RedisSettings } from './settings.ts';

const POSITION = '@position';
const KEEP_COPY_MS = 3000;

// Lua's `unpack` takes only so many values, hence the slices. The position moves last, and the flag in the first line
// has Redis refuse the script whole when it is out of memory.
const COMMIT = `#!lua
if (redis.call('HGET', KEYS[1], '${POSITION}') or '0') ~= ARGV[1] then return 0 end
local at = 9
for step, command in ipairs({ 'HSET', 'HDEL', 'ZREM', 'ZADD' }) do
  local last = at + tonumber(ARGV[4 + step]) - 1
  for first = at, last, 1000 do
    redis.call(command, KEYS[step <= 2 and 1 or 2], unpack(ARGV, first, math.min(first + 999, last)))
  end
  at = last + 1
end
for copy = at, #ARGV, 2 do redis.call('SET', ARGV[copy], ARGV[copy + 1], 'PX', ${KEEP_COPY_MS}) end
redis.call('HSET', KEYS[1], '${POSITION}', ARGV[2])
if ARGV[4] ~= '' then redis.call('PUBLISH', ARGV[3], ARGV[4]) end
return 1`;

const READ_UP_TO = `#!lua flags=no-writes
local found, room = { redis.call('HGET', KEYS[1], '${POSITION}') }, tonumber(ARGV[1])
for at = 2, #ARGV do
  room = room - redis.call('HSTRLEN', KEYS[1], ARGV[at])
  if room < 0 then break end
  found[at] = redis.call('HGET', KEYS[1], ARGV[at])
end
return found`;

type Scripted = Redis & {
  passdownRead(keysAndArguments: string[]): Promise<(string | null)[]>;
  passdownCommit(keysAndArguments: string[]): Promise<number>;
};

/**
 * Each partition is one hash (rows and position) and one sorted set (index entries, under the key `marks`). Each copy is
 * a key that expires.
 */
export class RedisStore implements Store {
  readonly #commands: RedisConnection;
  readonly #subscriber: RedisConnection;
  readonly #redis: Scripted;
  readonly #prefix: string;
  readonly #channel: string;
  readonly #listeners = new Set<(notice: string) => void>();

  private constructor(settings: RedisSettings, runtime: Runtime) {
    this.#prefix = settings.prefix;
    this.#channel = `${settings.prefix}notices`;
    this.#commands = new RedisConnection(settings, runtime);
    this.#redis = this.#commands.redis as Scripted;
    this.#redis.defineCommand('passdownCommit', { numberOfKeys: 2, lua: COMMIT });
    this.#redis.defineCommand('passdownRead', { numberOfKeys: 1, lua: READ_UP_TO });
    this.#subscriber = new RedisConnection(settings, runtime, this.#channel);
    this.#subscriber.redis.on('message', (_channel, notice: string) =>
      this.#listeners.forEach((listener) => listener(notice)),
    );
  }

  /** Rejects with the cause, in words for an operator. */
  static async open(settings: RedisSettings, runtime: Runtime): Promise<RedisStore> {
    const store = new RedisStore(settings, runtime);
    try {
      await store.#commands.open();
      await store.#checkSettings();
      await store.#subscriber.open();
      return store;
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  /** Why Redis cannot be reached. Undefined while it can. */
  get trouble(): string | undefined {
    return this.#commands.trouble ?? this.#subscriber.trouble;
  }

  async #checkSettings(): Promise<void> {
    const info = await this.#redis.info().catch((error: Error) => {
      if (error.message.includes('NOPERM')) throw new Fatal(`Redis: ${error.message}`);
      return this.#commands.explain(error);
    });
    if (/^redis_mode:sentinel/m.test(info))
      throw new Fatal('Redis: PASSDOWN_REDIS_URL names a Sentinel. List the Sentinels in PASSDOWN_REDIS_SENTINELS');
    if (Number(/^redis_version:(\d+)/m.exec(info)?.[1]) < 7) throw new Fatal('Redis: version 7 or newer is needed');
    // An empty store is rebuilt from the log, but evicting only the index entries would lose deadlines.
    if (/^maxmemory_policy:allkeys/m.test(info) && !/^maxmemory:0\r?$/m.test(info)) {
      throw new Fatal('Redis: it may evict keys; set maxmemory-policy to noeviction');
    }
  }

  async read(partition: number, keys: string[], maxBytes = Infinity): Promise<Snapshot> {
    const key = this.#key(partition, 'rows');
    const reading = Number.isFinite(maxBytes)
      ? this.#redis.passdownRead([key, String(maxBytes), ...keys])
      : this.#redis.hmget(key, POSITION, ...keys);
    const [position, ...values] = await reading.catch(this.#commands.explain);
    return { position: Number(position ?? 0), values: values.map((value) => value ?? undefined) };
  }

  async readCopies(partition: number, keys: string[]): Promise<(string | undefined)[]> {
    const texts = await this.#redis.mget(keys.map((key) => this.#key(partition, key))).catch(this.#commands.explain);
    return texts.map((text) => text ?? undefined);
  }

  scan(partition: number, { after, before, limit, reverse }: Range): Promise<string[]> {
    const key = this.#key(partition, 'marks');
    const entries = reverse
      ? this.#redis.zrevrangebylex(key, `(${before}`, `(${after}`, 'LIMIT', 0, limit)
      : this.#redis.zrangebylex(key, `(${after}`, `(${before}`, 'LIMIT', 0, limit);
    return entries.catch(this.#commands.explain);
  }

  async commit(
    partition: number,
    { from, position, rows, addEntries, removeEntries, copies = [], notice = '' }: Commit,
  ): Promise<boolean> {
    const steps = [
      rows.flatMap(([key, value]) => (value === null ? [] : [key, value])),
      rows.flatMap(([key, value]) => (value === null ? [key] : [])),
      removeEntries,
      addEntries.flatMap((indexEntry) => ['0', indexEntry]),
    ];
    const keys = [this.#key(partition, 'rows'), this.#key(partition, 'marks')];
    const header = [from, position, this.#channel, notice, ...steps.map(({ length }) => length)].map(String);
    const copied = copies.flatMap(([key, text]) => [this.#key(partition, key), text]);
    return (
      (await this.#redis.passdownCommit(keys.concat(header, ...steps, copied)).catch(this.#commands.explain)) === 1
    );
  }

  subscribe(listener: (notice: string) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async publish(notice: string): Promise<void> {
    await this.#redis.publish(this.#channel, notice).catch(this.#commands.explain);
  }

  async close(): Promise<void> {
    this.#commands.close();
    this.#subscriber.close();
  }

  #key(partition: number, name: string): string {
    return `{${this.#prefix}${partition}}:${name}`;
  }
}
