// The ledger on real files, against records and trees that are made one event at a time.
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { budgetsOf } from '../bus/memory/budgets.ts';
import { realRuntime } from '../bus/runtime.ts';
import { openDatabase } from '../bus/sqlite/database.ts';
import { databases } from '../cli/doctor/data-folder.ts';
import { canonical, sha256 } from '../core/engine/canonical.ts';
import { Frontier, leafHash } from '../core/proofs/merkle.ts';
import { BLOCK_BYTES } from '../services/ledger/blocks.ts';
import { taskRecords } from '../services/ledger/evidence.ts';
import { startLedger } from '../services/ledger/ledger.ts';
import { MemoryLog } from './simulator/world/memory-log.ts';
import { inCatalog } from './support/ledger-blocks.ts';
import { chainOf, linesText } from './support/ledgers.ts';
import { scratch } from './support/site.ts';
import { FIXTURES } from './upgrades/fixtures.ts';

const TASKS = ['plain', '17', 'é "€" \\ 𝄞', 'a\u0000b', 'a\u0000c'];

class Installation {
  data = scratch();
  folder = join(this.data, 'ledger');
  plainFile = join(this.folder, 'shard-0000', 'records.jsonl');
  log = new MemoryLog();
  events = [];
  tip = { hash: null, time: '2030-01-01T00:00:00.000Z', next_command: 0 };
  onFatal = vi.fn();

  constructor() {
    void this.log.ensureTopics(['events', 'checkpoints'].map((name) => ({ name, partitions: 1 })));
    onTestFinished(() => rmSync(this.data, { recursive: true }));
  }

  /** Appends a decision of two events for each size. */
  decide(...sizes) {
    for (const size of sizes) {
      const { hash: prev_hash, time, next_command } = this.tip;
      const task_id = TASKS[next_command % TASKS.length];
      const events = ['x'.repeat(size), `ü${size}`].map((data) => ({ data, policy_hash: null, task_id, type: 't' }));
      const [head, texts] = [`{"command_offset":${next_command},"events":[`, events.map(canonical)];
      const tail = canonical({ prev_hash, reply: {}, time, v: 1 }).slice(1);
      const hash = sha256(`${head}${texts.join()}],${tail}`);
      void this.log.append('events', 0, [{ value: `${head}\n${texts.join(',\n')}\n],"hash":"${hash}",${tail}` }]);
      this.events.push(...events);
      this.tip = { hash, time, next_command: next_command + 1 };
    }
  }

  async start() {
    const runtime = realRuntime();
    const installation = { id: 'test', partitions: 1 };
    const bus = { log: this.log, runtime, installation, partitions: [0], budgets: budgetsOf(runtime) };
    const keys = { seeds: [Buffer.alloc(32)], retired: [] };
    const ledger = await startLedger(bus, { folder: this.folder, keys, onFatal: this.onFatal });
    let closed;
    const close = () => (closed ??= ledger.close());
    onTestFinished(close);
    return { ...ledger, close };
  }

  expected() {
    const [lines, tree] = [chainOf(this.events), new Frontier()];
    const hashes = Buffer.concat(lines.flatMap((line) => tree.push(leafHash(line))));
    return { lines, hashes, bytes: Buffer.from(linesText(lines)), root: tree.root() };
  }

  /** The files that the first release would have left, with a torn tail. */
  writeFormat1() {
    const { lines, bytes, hashes } = this.expected();
    mkdirSync(join(this.folder, 'shard-0000'), { recursive: true });
    cpSync(join(FIXTURES, 'v1/data/ledger/catalog.db'), join(this.folder, 'catalog.db'));
    writeFileSync(this.plainFile, `${bytes}{"torn`);
    writeFileSync(join(this.folder, 'shard-0000', 'hashes'), Buffer.concat([hashes, Buffer.alloc(40)]));
    const progress = { position: this.tip.next_command, tip: this.tip };
    const last_hash = JSON.parse(lines.at(-1)).hash;
    const head = { installation: 'test', size: lines.length, bytes: bytes.length, last_hash, progress };
    inCatalog(this.data, 'REPLACE INTO heads VALUES (0, ?, ?)', [progress.position, JSON.stringify(head)]);
  }

  async expectWhole({ shards: [shard] }) {
    const { bytes, root } = this.expected();
    const head = await shard.caughtUp();
    expect(sha256(await buffer(shard.files.stream(0, head.bytes)))).toBe(sha256(bytes));
    expect(await shard.rootOf(0, head.size)).toEqual(root);
    expect(this.onFatal).not.toHaveBeenCalled();
  }
}

test('records, ranges, tasks and hashes come back as they were, across blocks and restarts', async () => {
  const site = new Installation();
  site.decide(1, 50_000, 2 * BLOCK_BYTES, 7, 9);
  const first = await site.start();
  await site.expectWhole(first);
  site.decide(5, 90_000);
  await site.expectWhole(first);
  await first.close();
  site.decide(11, 70_000, 2);
  const ledger = await site.start();
  await site.expectWhole(ledger);

  const { lines, bytes, hashes } = site.expected();
  expect(readFileSync(join(site.folder, 'shard-0000', 'hashes'))).toEqual(hashes);
  const edges = [0, 1, BLOCK_BYTES - 1, BLOCK_BYTES, BLOCK_BYTES + 1, 2 * BLOCK_BYTES, bytes.length];
  for (const [from, to] of edges.flatMap((one) => edges.map((other) => [one, other])))
    expect((await buffer(ledger.shards[0].files.stream(from, to))).equals(bytes.subarray(from, to))).toBe(true);
  for (const task of TASKS) {
    const own = lines.filter((_line, seq) => site.events[seq].task_id === task);
    expect(sha256(await text(await taskRecords(ledger, task))), task).toBe(sha256(linesText(own)));
  }
});

test('a shard that ends exactly with a block goes on', async () => {
  const [probe, site] = [new Installation(), new Installation()];
  probe.decide(100_000);
  site.decide(100_000 + BLOCK_BYTES - probe.expected().bytes.length);
  const first = await site.start();
  expect(await first.shards[0].caughtUp()).toMatchObject({ bytes: BLOCK_BYTES });
  await first.close();
  site.decide(3);
  await site.expectWhole(await site.start());
});

test('records are saved although nobody asks for them', async () => {
  const site = new Installation();
  const ledger = await site.start();
  await ledger.checkpointSigners[0].sign();
  site.decide(5);
  await expect.poll(() => inCatalog(site.data, 'SELECT position FROM block_heads')).toEqual([[1]]);
});

test('a writer that is behind undoes nothing of another on the same folder', async () => {
  const site = new Installation();
  site.decide(100);
  const [ahead, behind] = [await site.start(), await site.start()];
  const early = await behind.shards[0].caughtUp();
  const blocks = [behind.catalog.block(0, 0)];
  site.decide(200, BLOCK_BYTES);
  await site.expectWhole(ahead);
  await site.expectWhole(behind);
  await behind.catalog.commit(0, { head: early, blocks });
  await ahead.close();
  await behind.close();
  const again = await site.start();
  expect(again.catalog.head(0).size).toBe(6);
  await site.expectWhole(again);
});

test('a folder of format 1 is served and compressed, also by two at once, and its release then refuses it', async () => {
  const site = new Installation();
  site.decide(9 * BLOCK_BYTES, 1000);
  site.writeFormat1();
  // This one is stopped before it has compressed everything.
  await (await site.start()).close();
  expect(existsSync(site.plainFile)).toBe(true);
  site.decide(2000);
  const [one, other] = [await site.start(), await site.start()];
  await site.expectWhole(one);
  await expect.poll(() => existsSync(site.plainFile)).toBe(false);
  await site.expectWhole(other);
  await one.close();
  await other.close();
  await site.expectWhole(await site.start());
  const asReleased = { format: 1, tables: 'SELECT 1', exclusive: false, remedy: '' };
  expect(() => openDatabase(join(site.folder, 'catalog.db'), asReleased)).toThrow('written by a newer release');
});

test.each([
  ['cut short', (file) => truncateSync(file, 100)],
  ['deleted', rmSync],
])('a folder of format 1 whose records were %s is refused', async (_name, lose) => {
  const site = new Installation();
  site.decide(1000);
  site.writeFormat1();
  expect(databases(site)).toBe('ledger/catalog.db is sound');
  lose(site.plainFile);
  await expect(site.start()).rejects.toThrow('has lost records');
});

test('a changed byte in a block is named by doctor, and stops the ledger that reads it', async () => {
  const site = new Installation();
  site.decide(2 * BLOCK_BYTES);
  const first = await site.start();
  await first.shards[0].caughtUp();
  expect(databases(site)).toBe('ledger/catalog.db is sound');
  const { packed } = first.catalog.block(0, 1);
  await first.close();
  packed[5] ^= 1;
  inCatalog(site.data, 'UPDATE blocks SET packed = ? WHERE number = 1', [packed]);
  expect(() => databases(site)).toThrow(/catalog.db is damaged.*rebuilt/);
  const { shards } = await site.start();
  await expect(shards[0].files.recordsAt(BLOCK_BYTES, 1)).rejects.toThrow('catalog.db is damaged');
  expect(site.onFatal).toHaveBeenCalledOnce();
});
