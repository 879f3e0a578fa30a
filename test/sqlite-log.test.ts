// What the embedded log shows and acknowledges while a sync is slow or fails.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { LogFile } from '../bus/sqlite/log-file.ts';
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

test('a command is read before it is written, and shares a transaction and a sync with its decision', async () => {
  const log = new SqliteLog(join(folder, 'together.db'));
  const write = vi.spyOn(LogFile.prototype, 'write');
  onTestFinished(() => write.mockRestore());
  const cursor = log.follow('commands', 0, 0);
  const decided = cursor.next().then(() => log.append('events', 0, [{ value: 'decision' }]));
  const appended = log.append('commands', 0, [{ value: 'command' }]);
  (await nextSync())();
  expect(await Promise.all([appended, decided])).toEqual([0, 0]);
  expect(write.mock.calls.map(([runs]) => runs.map(({ stream }) => stream.name))).toEqual([['commands/0', 'events/0']]);
  await log.close();
});

test('a command that was read keeps its offset through a failed write, and no more are taken meanwhile', async () => {
  const path = join(folder, 'full.db');
  const log = new SqliteLog(path);
  const write = vi.spyOn(LogFile.prototype, 'write').mockRejectedValue(new Error('disk is full'));
  onTestFinished(() => write.mockRestore());
  await expect(log.append('commands', 0, [{ value: 'read' }])).rejects.toThrow('disk is full');
  await expect(log.append('commands', 0, [{ value: 'refused' }])).rejects.toThrow('disk is full');
  expect(await log.end('commands', 0)).toBe(1);
  write.mockRestore();
  const later = log.append('commands', 0, [{ value: 'later' }]);
  (await nextSync())();
  (await nextSync())();
  expect(await later).toBe(1);
  await log.close();
  const reopened = new SqliteLog(path);
  expect((await reopened.read('commands', 0, 0, 100)).map(({ value }) => String(value))).toEqual(['read', 'later']);
  await reopened.close();
});
