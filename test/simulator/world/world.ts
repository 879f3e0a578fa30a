import { Clock, START_MS } from './clock.ts';
import { Dice } from './dice.ts';
import { MemoryLog } from './memory-log.ts';
import { MemoryStore } from './memory-store.ts';
import { STORM_MS, Weather } from './weather.ts';

/** What lies outside every process: time, chance, the two servers and the faults. */
export class World {
  clock = new Clock();
  store = new MemoryStore();
  /** From when the store may have called itself ready with old rows. The docs state this limit. */
  storeStaleFromMs = Infinity;
  /** Whether the log's clock was ever far ahead, which carries a partition's time past deadlines. */
  logClockLeapt = false;
  #logSkewMs = 0;
  #flushedAtMs = -Infinity;
  #sawEndAtMs = new Map();

  constructor(seed, print) {
    this.dice = new Dice(seed);
    this.trace = print && ((...parts) => print(`${this.clock.nowMs - START_MS}`.padStart(6), ...parts));
    this.weather = new Weather(this);
    const most = this.dice.pick([1, 4, 100, 100]);
    this.log = new MemoryLog({
      now: () => this.clock.nowMs + this.#logSkewMs,
      recordsAtOnce: () => this.dice.between(1, most),
    });
  }

  scheduleServerFaults() {
    const { weather, store, dice, clock } = this;
    weather.schedule('flush', () => {
      store.flush();
      this.#flushedAtMs = clock.nowMs;
    });
    weather.schedule('rollback', () => {
      const restore = store.snapshot();
      clock.after(Math.min(dice.wait(3000), START_MS + STORM_MS - clock.nowMs), () => {
        restore();
        this.trace?.('weather', 'the store goes back');
        this.storeStaleFromMs = Math.min(this.storeStaleFromMs, clock.nowMs);
      });
    });
    // A new leader has another clock, which may be minutes off.
    weather.schedule('log clock', () => {
      this.#logSkewMs = dice.pick([-1, 1]) * dice.wait(dice.chance(0.1) ? 600_000 : 2000);
      this.logClockLeapt ||= this.#logSkewMs > 2000;
      clock.after(Math.min(dice.wait(2000), START_MS + STORM_MS - clock.nowMs), () => (this.#logSkewMs = 0));
    });
  }

  /** Sees each request as it reaches its server. */
  onCall(process, name, args, fate) {
    if (name === 'log.end' && args[0] === 'events')
      this.#sawEndAtMs.set(`${process.name}/${args[1]}`, this.clock.nowMs);
    if (name === 'log.append') this.trace?.(process.name, name, args[0], args[1], args[2].length, fate ?? '');
    if (name !== 'store.commit') return;
    const [partition, { from, position }] = args;
    this.trace?.(process.name, name, partition, `${from} to ${position}`, fate ?? '');
    // A commit that was prepared before a flush can land on the rebuild, and acts like a rollback.
    const old = fate === 'delayed' || this.#sawEndAtMs.get(`${process.name}/${partition}`) <= this.#flushedAtMs;
    if (!old || this.#flushedAtMs < START_MS) return;
    this.store.read(partition, []).then((now) => {
      if (now.position === from) this.storeStaleFromMs = Math.min(this.storeStaleFromMs, this.clock.nowMs);
    });
  }
}
