// What a partition needs without any command: ticks for due deadlines, the newest policy, and a watch on the store.
import type { Bus } from '../../bus/bus.ts';
import { HEAD_KEY, type Head } from '../../bus/head.ts';
import { Bell, causeOf } from '../../bus/runtime.ts';
import { serviceActor } from '../../core/intake/intake.ts';
import { INDEX, readMark } from '../../core/marks.ts';
import { timeAt } from '../../core/time.ts';
import type { Shard } from './shard.ts';

const CHECK_EVERY_MS = 1000;
const HANDOFFS_PER_TICK = 500;
/** If the log's clock is behind ours, a tick fires nothing. The next one waits this long. */
const EARLY_TICK_PAUSE_MS = 100;

export class Upkeep {
  readonly #bus: Bus;
  readonly #partition: number;
  readonly #bell: Bell;
  #wakeAtMs = Infinity;
  #lastTicked = '';

  constructor(bus: Bus, partition: number) {
    this.#bus = bus;
    this.#partition = partition;
    this.#bell = new Bell(bus.runtime);
  }

  /** Wakes for a deadline that comes before the next check. */
  readonly onMarks = (marks: string[]): void => {
    const wake = `${INDEX.due}/${Number.isFinite(this.#wakeAtMs) ? timeAt(this.#wakeAtMs) : '~'}`;
    if (marks.some((mark) => mark.startsWith(`${INDEX.due}/`) && mark < wake)) this.#bell.ring();
  };

  async run(shard: Shard, signal: AbortSignal): Promise<void> {
    const { runtime, notices } = this.#bus;
    const stopListening = notices.on('policy', this.#bell.ring);
    signal.addEventListener('abort', this.#bell.ring);
    while (!signal.aborted) {
      const position = shard.servingAt;
      this.#wakeAtMs = runtime.now() + (position === undefined ? EARLY_TICK_PAUSE_MS : CHECK_EVERY_MS);
      try {
        if (position !== undefined) await this.#check(shard, position, signal);
      } catch (error) {
        runtime.logger.debug({ partition: this.#partition, ...causeOf(error) }, 'upkeep failed');
      }
      await this.#bell.wait(this.#wakeAtMs - runtime.now());
    }
    stopListening();
  }

  async #check(shard: Shard, position: number, signal: AbortSignal): Promise<void> {
    const { store, runtime } = this.#bus;
    const partition = this.#partition;
    // Another router may have died in the middle of a rebuild, and no command can come until the store is ready.
    const { position: stored, values } = await store.read(partition, [HEAD_KEY]);
    const ready = values[0] !== undefined && (JSON.parse(values[0]) as Head).ready;
    if (stored < position || !ready) return shard.restart();

    const [first] = await store.scan(partition, { after: `${INDEX.due}/`, before: `${INDEX.due}/~`, limit: 1 });
    const dueMs = first === undefined ? Infinity : Date.parse(readMark(first).time);
    if (dueMs > runtime.now()) this.#wakeAtMs = Math.min(this.#wakeAtMs, dueMs);
    else await this.#tick(signal);
    if (partition !== 0) await this.#adoptPolicy(signal);
  }

  /** One tick is outstanding at a time. It only names handoffs: the log's time decides what is due. */
  async #tick(signal: AbortSignal): Promise<void> {
    const { store, runtime } = this.#bus;
    const partition = this.#partition;
    const range = {
      after: `${INDEX.due}/`,
      before: `${INDEX.due}/${timeAt(runtime.now())}~`,
      limit: HANDOFFS_PER_TICK,
    };
    const marks = await store.scan(partition, range);
    const early = marks[0] === this.#lastTicked;
    this.#lastTicked = early ? '' : (marks[0] ?? '');
    if (!early && marks.length > 0) {
      const body = { request_ids: marks.map((mark) => readMark(mark).id) };
      await this.#bus.submit(this.#bus.seal({ type: 'tick', actor: serviceActor('router'), body, partition }), signal);
    }
    this.#wakeAtMs = runtime.now() + (early ? EARLY_TICK_PAUSE_MS : 0);
  }

  async #adoptPolicy(signal: AbortSignal): Promise<void> {
    const { rows } = this.#bus;
    const partition = this.#partition;
    const [newest, own] = await Promise.all([rows.one(0, 'policy', ''), rows.one(partition, 'policy', '')]);
    if (!newest || newest.version <= (own?.version ?? 0)) return;
    await this.#bus.submit(
      this.#bus.seal({ type: 'policy.adopt', actor: serviceActor('router'), body: newest, partition }),
      signal,
    );
  }
}
