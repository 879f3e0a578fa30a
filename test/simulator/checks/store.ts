import { isDeepStrictEqual } from 'node:util';
import { EventsReader } from '../../../bus/log/events-reader.ts';
import { TOPIC } from '../../../bus/log/topics.ts';
import { PackedStore } from '../../../bus/store/packed.ts';
import { apply } from '../../../core/engine/decisions.ts';
import { Draft } from '../../../core/engine/state.ts';
import { parseEvents } from '../../../core/engine/winners.ts';
import { ensure } from '../evidence.ts';

/** Each partition's handoffs and tasks: as `evolve` makes them, and as a new process reads them from the store. */
export async function storesOf({ log, store }, partitions) {
  const packed = new PackedStore(store, log, { setTimer() {}, monotonic: () => 0 });
  const read = async (partition) => {
    const { position } = await store.read(partition, []);
    const state = new Draft();
    for (const winner of new EventsReader().winnersAmong(log.recordsOf(TOPIC.events, partition).slice(0, position)))
      state.absorb(apply(state, parseEvents(winner)));
    const derived = [...state.changes].filter(([key]) => /^(handoff|task)\//.test(key));
    const keys = derived.map(([key]) => key);
    const stored = await packed.read(partition, keys);
    return stored.position === position ? derived.map((row, place) => [...row, stored.values[place]]) : read(partition);
  };
  return Promise.all(Array.from({ length: partitions }, (_, partition) => read(partition)));
}

export function storeMatchesLog({ stores }) {
  for (const [key, derived, text] of stores.flat()) {
    const { decisions, ...stored } = JSON.parse(text ?? '{}');
    ensure(isDeepStrictEqual(stored, JSON.parse(JSON.stringify(derived))), () => `${key} reads as ${text}`);
  }
}
