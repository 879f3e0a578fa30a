// Which faults a seed has, and when. Each seed turns on its own subset, so that no fault hides another in every run.
const FATES = ['crash', 'pause', 'refused', 'lost acknowledgement', 'delayed', 'duplicate'];
const WRITES = new Set(['log.append', 'store.commit', 'disk.write']);
export const KINDS = [
  ...FATES,
  'lost notice',
  'zombie',
  'other rules',
  'flush',
  'rollback',
  'skew',
  'log clock',
  'policy',
];

export const STORM_MS = 6000;

export class Weather {
  stormy = true;
  /** How often each fault has struck. */
  struck = {};
  #world;
  #kinds;
  #fates;
  #rate;
  #slowestMs;
  #lastArrivalMs = 0;

  constructor(world) {
    const { dice } = world;
    this.#world = world;
    this.#kinds = new Set(KINDS.filter(() => dice.chance(0.5)));
    this.#fates = FATES.filter((fate) => this.#kinds.has(fate));
    this.#rate = dice.pick([0.01, 0.04, 0.12]);
    this.#slowestMs = dice.pick([2, 10, 40]);
  }

  has(kind) {
    return this.#kinds.has(kind);
  }

  strike(kind, detail = '') {
    this.struck[kind] = (this.struck[kind] ?? 0) + 1;
    this.#world.trace?.('weather', kind, detail);
    return kind;
  }

  latency() {
    return this.#world.dice.between(1, this.stormy ? this.#slowestMs : 3);
  }

  delay() {
    const ms = this.#world.dice.wait(4000);
    this.#lastArrivalMs = Math.max(this.#lastArrivalMs, this.#world.clock.nowMs + ms);
    return ms;
  }

  /** What happens to one request. Writes are hit more often, because that is where a protocol can break. */
  fateOf(process, call) {
    const { dice } = this.#world;
    if (!this.stormy || this.#fates.length === 0) return undefined;
    const rate = call === 'provider.send' ? 0.4 : this.#rate / (WRITES.has(call) ? 1 : 5);
    if (!dice.chance(rate)) return undefined;
    const fate = dice.pick(this.#fates);
    if (fate === 'duplicate' && call !== 'log.append') return undefined;
    if ((fate === 'crash' || fate === 'pause') && !process.mortal) return undefined;
    return this.strike(fate, `${process.name} ${call}`);
  }

  #sometimes(kind, share) {
    return this.stormy && this.has(kind) && this.#world.dice.chance(share) && Boolean(this.strike(kind));
  }

  losesNotice() {
    return this.#sometimes('lost notice', 0.1);
  }

  losesResponse() {
    return this.#sometimes('lost acknowledgement', this.#rate);
  }

  /** Runs an action once or twice, at some time in the storm, if the seed has this kind of fault. */
  schedule(kind, action) {
    const { dice, clock } = this.#world;
    for (let left = this.has(kind) ? dice.between(1, 2) : 0; left > 0; left--) {
      clock.after(dice.between(0, STORM_MS - 1), () => (this.strike(kind), action()));
    }
  }

  /** Resolves once no new fault can start and the last delayed request has arrived. */
  async blowOver() {
    const { clock } = this.#world;
    await clock.sleep(STORM_MS);
    this.stormy = false;
    await clock.sleep(this.#lastArrivalMs - clock.nowMs);
  }
}
