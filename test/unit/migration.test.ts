// A move on the ports, with a fault at each call in turn.
import { describe, expect, test } from 'vitest';
import { appendNote, readNotes, recordedFingerprint } from '../../bus/log/installation-notes.ts';
import { notesTopic, PERMANENT_TOPICS, permanentTopic } from '../../bus/log/topics.ts';
import { requireRecordsFit, streamsOf } from '../../bus/migration/copy-log.ts';
import { carryOut, stageOf, undo } from '../../bus/migration/move.ts';
import { requireArrived, requireNotDeparted } from '../../bus/migration/notes.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { Clock } from '../simulator/world/clock.ts';
import { MemoryLog } from '../simulator/world/memory-log.ts';
import { MemoryStore } from '../simulator/world/memory-store.ts';

const TOPICS = [...PERMANENT_TOPICS.map((name) => permanentTopic(name, 2)), notesTopic()];
const valuesIn = (log) =>
  PERMANENT_TOPICS.flatMap((topic) => [0, 1].map((at) => log.recordsOf(topic, at).map(({ value }) => `${value}`)));
const passes = (check) =>
  check().then(
    () => true,
    () => false,
  );

async function aFolder(id = 'one') {
  const log = new MemoryLog({ recordsAtOnce: () => 3 });
  await log.ensureTopics(TOPICS);
  for (const topic of PERMANENT_TOPICS)
    for (const partition of [0, 1])
      for (let offset = 0; offset < 5 - 3 * partition; offset++)
        await log.append(topic, partition, [{ value: `${id} ${topic} ${partition} ${offset}` }]);
  await appendNote(log, { v: 1, type: 'key', name: 'secret', fingerprint: 'old', replaces: false });
  await appendNote(log, { v: 1, type: 'key', name: 'secret', fingerprint: 'new', replaces: true });
  const folder = { name: `/${id}`, installation: { id, partitions: 2 }, log, stamped: false };
  return Object.assign(folder, { stamp: async (moved) => void (folder.stamped = moved) });
}

const aCluster = () => ({ name: 'here', log: new MemoryLog({ recordsAtOnce: () => 2 }), store: new MemoryStore() });

/** Each of the log's appends goes through `fault`, which is given the function that does it. */
const withAppends = (side, fault) => ({
  ...side,
  log: new Proxy(side.log, {
    get: (log, name) => (name === 'append' ? (...args) => fault(() => log.append(...args)) : log[name].bind(log)),
  }),
});

function migrate(from, to, clock = new Clock()) {
  const runtime = { ...realRuntime(), monotonic: () => clock.nowMs, setTimer: (ms, done) => clock.after(ms, done) };
  const move = { from, to, runtime, onProgress() {} };
  const work = async () => (await stageOf(move)) === 'finished' || carryOut(move);
  return clock.run(work(), 10_000);
}

/** Runs a move whose process dies at its nth append to either log. Resolves with whether it got that far. */
async function killedAt(nth, from, to, effect = (_append) => {}, clock = new Clock()) {
  let appends = 0;
  const fault = async (append) => {
    if (++appends < nth) return append();
    await effect(append);
    return new Promise(() => {});
  };
  const ended = migrate(withAppends(from, fault), withAppends(to, fault), clock);
  return ended.then(
    () => false,
    (error) => (expect(error.message).toMatch(/Everything waits/), true),
  );
}

const folderServes = ({ log }) => passes(async () => requireNotDeparted(await readNotes(log), 'DIR'));
const clusterServes = ({ log }) => passes(async () => requireArrived(await readNotes(log)));

async function expectMoved(from, to) {
  expect(valuesIn(to.log)).toEqual(valuesIn(from.log));
  expect(requireArrived(await readNotes(to.log)).events_end).toEqual([5, 2]);
  expect(await recordedFingerprint(to.log, 'secret')).toBe('new');
  expect([await folderServes(from), from.stamped]).toEqual([false, true]);
}

/** Two notes, nine batches, and two more notes. */
const APPENDS = 13;
const EACH_APPEND = Array.from({ length: APPENDS }, (_, index) => index + 1);

test('a move has as many appends as these tests try, and a second run writes nothing', async () => {
  const [from, to] = [await aFolder(), aCluster()];
  expect(await killedAt(APPENDS + 1, from, to)).toBe(false);
  await expectMoved(from, to);
  expect(await killedAt(1, from, to)).toBe(false);
});

test.for(['never', 'at once', 'after the next run has begun'])(
  'after a kill at any append, which lands %s, at most one side serves and a second run finishes',
  async (lands) => {
    for (const nth of EACH_APPEND) {
      const [from, to, clock] = [await aFolder(), aCluster(), new Clock()];
      let inFlight;
      expect(await killedAt(nth, from, to, (append) => (inFlight = append))).toBe(true);
      if (lands === 'at once') await inFlight();
      if (nth > 1 && (await clusterServes(to))) await expectMoved(from, to);
      if (await folderServes(from)) expect(valuesIn(to.log).flat()).toEqual([]);
      if (lands.startsWith('after')) clock.after(1500, inFlight);
      await migrate(from, to, clock);
      await expectMoved(from, to);
    }
  },
);

describe('a batch whose acknowledgement is lost', () => {
  async function moveWith(nth, afterMs) {
    const [from, to, clock] = [await aFolder(), aCluster(), new Clock()];
    let appends = 0;
    const lossy = withAppends(to, async (append) => {
      if (++appends === nth + 1 && afterMs === 'with the next') await lost();
      if (appends !== nth) return append();
      lost = append;
      if (typeof afterMs === 'number') clock.after(afterMs, append);
      throw new Error('The connection closed');
    });
    let lost;
    await migrate(from, lossy, clock);
    await expectMoved(from, to);
  }

  test.for([0, 30_000, 'never'])('is there once, if it lands after %s ms', async (afterMs) => {
    for (let nth = 2; nth <= 10; nth++) await moveWith(nth, afterMs);
  });

  test('stops the move, if it lands when it has been sent again', async () => {
    for (let nth = 2; nth <= 10; nth++) await expect(moveWith(nth, 'with the next')).rejects.toThrow(/--undo/);
  });
});

test('a broker that takes no batch ends the run with its cause', async () => {
  const [from, to] = [await aFolder(), aCluster()];
  await killedAt(4, from, to);
  to.log.faulty.add('commands');
  await expect(migrate(from, to)).rejects.toThrow('The topic refuses the record');
});

test('a record that somebody else wrote meanwhile stops the move, and the cluster goes on refusing', async () => {
  for (const topic of ['commands', 'events', 'checkpoints']) {
    const [from, to] = [await aFolder(), aCluster()];
    await killedAt(7, from, to);
    await to.log.append(topic, 0, [{ value: 'A stranger’s' }]);
    await expect(migrate(from, to)).rejects.toThrow(new RegExp(`At ${topic}/0/\\d the cluster has a record`));
    await expect(async () => requireArrived(await readNotes(to.log))).rejects.toThrow('migrate --from /one` again');
  }
});

test('a move can be undone until all is copied, and its half-filled cluster is never used again', async () => {
  for (const nth of EACH_APPEND) {
    const [from, to] = [await aFolder(), aCluster()];
    await killedAt(nth, from, to);
    if (nth === APPENDS) {
      await expect(undo(from)).rejects.toThrow('cannot be undone');
      continue;
    }
    await undo(from);
    expect([await folderServes(from), from.stamped]).toEqual([true, false]);
    if (nth > 3) await expect(migrate(from, to)).rejects.toThrow('a part of an earlier move');
    const other = aCluster();
    await migrate(from, other);
    await expectMoved(from, other);
  }
});

describe('a move is refused, with nothing written,', () => {
  async function expectRefusal(from, to, message) {
    const refuse = () => expect.unreachable('Something was written');
    await expect(migrate(withAppends(from, refuse), withAppends(to, refuse))).rejects.toThrow(message);
  }

  test('to a cluster that holds another installation, or a part of one', async () => {
    await expectRefusal(await aFolder(), { ...aCluster(), log: (await aFolder('two')).log }, 'another installation');
    for (const nth of [2, 5, APPENDS + 1]) {
      const to = aCluster();
      await killedAt(nth, await aFolder('two'), to);
      await expectRefusal(await aFolder(), to, 'another installation');
    }
  });

  test('to a store or a vault that is in use', async () => {
    const to = aCluster();
    await to.store.commit(1, { from: 0, position: 1, rows: [], addEntries: [], removeEntries: [] });
    await expectRefusal(await aFolder(), to, 'Redis holds the state of another installation');
    const vault = { header: async () => ({ installation: 'two', hashKey: Buffer.of(2) }) };
    await expectRefusal(await aFolder(), { ...aCluster(), vault }, 'PostgreSQL holds the vault of another');
  });

  test('of a folder that went to another cluster, and of a copy of it', async () => {
    const [from, to] = [await aFolder(), aCluster()];
    await killedAt(5, from, to);
    await expectRefusal(from, aCluster(), /is being moved to another cluster: here.*--undo/);
    await migrate(from, to);
    await expectRefusal(from, aCluster(), 'was moved to another cluster: here');
    await expectRefusal(await aFolder(), to, 'is a copy of its folder');
  });

  test('of a record that the topics would not take', async () => {
    const { log } = await aFolder();
    await log.append('events', 1, [{ value: 'x'.repeat(5000) }]);
    const check = async (limit) => requireRecordsFit(log, await streamsOf(log, 2), limit, () => {});
    await expect(check(5500)).rejects.toThrow('events/1/2 has 5000 bytes');
    await check(6024);
  });
});
