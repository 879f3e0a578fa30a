// What the embedded log shows and acknowledges while a sync is slow or fails.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { SqliteLog } from '../bus/sqlite/log.ts';
import { scratch } from './support/site.ts';

const syncs = vi.hoisted(() => []);
vi.mock('node:fs', async (real) => ({ ...(await real()), fdatasync: (_file, done) => syncs.push(done) }));

const folder = scratch();
afterAll(() => rmSync(folder, { recursive: true }));

async function nextSync() {
  await expect.poll(() => syncs.length).toBe(1);
  return syncs.pop();
}

test('nothing is acknowledged, and no event is read, before a sync that began after its write', async () => {
  const log = new SqliteLog(join(folder, 'slow.db'));
  const acknowledged = [];
  const append = (topic, value) => log.append(topic, 0, [{ value }]).then(() => acknowledged.push(value));
  const first = Promise.all([append('commands', 'command'), append('events', 'decision')]);
  const endFirst = await nextSync();
  const later = append('events', 'later');
  expect(await log.read('commands', 0, 0, 100)).toHaveLength(1);
  expect([acknowledged, await log.read('events', 0, 0, 100)]).toEqual([[], []]);
  endFirst();
  await first;
  const endSecond = await nextSync();
  expect([acknowledged, await log.end('events', 0)]).toEqual([['command', 'decision'], 1]);
  endSecond();
  await later;
  await log.close();
});

test('after a sync has failed, the log takes nothing more', async () => {
  const log = new SqliteLog(join(folder, 'failing.db'));
  const failing = log.append('events', 0, [{ value: 'lost' }]);
  (await nextSync())(new Error('EIO'));
  await expect(failing).rejects.toMatchObject({ name: 'Fatal', message: expect.stringContaining('EIO') });
  await expect(log.append('events', 0, [{ value: 'next' }])).rejects.toMatchObject({ name: 'Fatal' });
  expect(await log.end('events', 0)).toBe(0);
  await log.close();
});
