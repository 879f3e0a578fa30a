import { Clock, START_MS } from './clock.ts';
import { FAULT_PHASE_MS, Faults } from './faults.ts';
import { MemoryLog } from './memory-log.ts';
import { MemoryStore } from './memory-store.ts';
import { MemoryVault } from './memory-vault.ts';
import { Random } from './random.ts';

/** What lies outside every process: time, random numbers, the servers and the faults. */
export class World {
  clock = new Clock();
  store = new MemoryStore();
  /** Undefined in a seed without a vault. */
  vault;
  /** With a vault: every commit to the store and every log line, and what claims and channels were given. */
  written = { commits: [], lines: [], shown: [] };
  /** From when the store may have served old rows as current. docs/promises.md states this limit. */
  storeStaleFromMs = Infinity;
  /** Whether the log's clock was ever far ahead, which carries a partition's time past deadlines. */
  logClockLeapt = false;
  /** How far every wall clock has been stepped. Monotonic clocks and timers are not. */
  stepMs = 0;
  highestStepMs = 0;
  #logSkewMs = 0;
  #flushedAtMs = -Infinity;
  #sawEndAtMs = new Map();

  constructor(seed, print) {
    this.seed = seed;
    this.random = new Random(seed);
    this.trace = print && ((...parts) => print(`${this.clock.nowMs - START_MS}`.padStart(6), ...parts));
    this.faults = new Faults(this);
    const most = this.random.pick([1, 4, 100, 100]);
    this.log = new MemoryLog({
      now: () => this.clock.nowMs + this.stepMs + this.#logSkewMs,
      recordsAtOnce: () => this.random.between(1, most),
    });
  }

  addVault() {
    this.vault = new MemoryVault(() => this.clock.nowMs);
  }

  scheduleServerFaults() {
    const { faults, store, random, clock } = this;
    if (this.vault && random.chance(0.5)) faults.scheduleVaultOutage();
    faults.schedule('flush', () => {
      store.flush();
      this.#flushedAtMs = clock.nowMs;
    });
    faults.schedule('rollback', () => {
      const restore = store.snapshot();
      clock.after(Math.min(random.wait(3000), START_MS + FAULT_PHASE_MS - clock.nowMs), () => {
        restore();
        this.trace?.('faults', 'the store goes back');
        this.storeStaleFromMs = Math.min(this.storeStaleFromMs, clock.nowMs);
      });
    });
    // A new leader has another clock, which may be minutes off.
    faults.schedule('log clock', () => {
      this.#logSkewMs = random.pick([-1, 1]) * random.wait(random.chance(0.1) ? 600_000 : 2000);
      this.logClockLeapt ||= this.#logSkewMs > 2000;
      clock.after(Math.min(random.wait(2000), START_MS + FAULT_PHASE_MS - clock.nowMs), () => (this.#logSkewMs = 0));
    });
  }

  /** For good, as when a time server corrects every machine. */
  stepClocks() {
    const ms = this.random.pick([-3_600_000, -3_600_000, -20_000, 20_000]);
    this.stepMs += ms;
    this.highestStepMs = Math.max(this.highestStepMs, this.stepMs);
    // Routers that are down through a step back cannot tell how long that was, until another process tells them.
    // One that waits for the vault tells them late.
    this.logClockLeapt ||= ms > 0 || this.faults.outage !== undefined || this.faults.vaultIsLongAway;
  }

  /** Traces each request as it reaches its server, and notes when one can make the store stale. */
  onCall(process, name, args, fault) {
    if (name === 'log.end' && args[0] === 'events')
      this.#sawEndAtMs.set(`${process.name}/${args[1]}`, this.clock.nowMs);
    if (name === 'log.append') this.trace?.(process.name, name, args[0], args[1], args[2].length, fault ?? '');
    if (name !== 'store.commit') return;
    const [partition, { from, position }] = args;
    if (this.vault) this.written.commits.push(JSON.stringify({ ...args[1], rows: [...args[1].rows] }));
    this.trace?.(process.name, name, partition, `${from} to ${position}`, fault ?? '');
    // A commit that was prepared before a flush can land on the rebuild, and acts like a rollback.
    const old = fault === 'delayed' || this.#sawEndAtMs.get(`${process.name}/${partition}`) <= this.#flushedAtMs;
    if (!old || this.#flushedAtMs < START_MS) return;
    this.store.read(partition, []).then((now) => {
      if (now.position === from) this.storeStaleFromMs = Math.min(this.storeStaleFromMs, this.clock.nowMs);
    });
  }
}
