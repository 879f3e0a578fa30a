import type { Bus } from '../../bus/bus.ts';
import { readLoggedChecks } from '../../bus/store/logged-checks.ts';
import { keyOf, NotLoaded, type State, type Table, type Tables } from '../../core/engine/state.ts';
import type { PreparedCommand } from '../../core/intake/intake.ts';
import { PassdownError } from '../../schemas/errors.ts';

async function loggedCheck(bus: Bus, partition: number, id: string): Promise<Tables['logged_check'] | undefined> {
  const seen = await bus.rows.position(partition);
  const read = await readLoggedChecks(bus, partition, [Number(id)]).catch(() => undefined);
  if (!read || read.position < seen) throw new PassdownError('unavailable', 'The check cannot be read; try again');
  return read.checks[0];
}

/**
 * Runs a pure rule on what the store holds for a command's partition, again after each row that it turns out to need.
 * The rows in `given`, by key, are used in place of the store's.
 */
export async function onStoredState<R>(
  bus: Bus,
  { partition, contents: own }: Pick<PreparedCommand, 'partition' | 'contents'>,
  given: Iterable<[key: string, row: unknown]>,
  rule: (state: State) => R,
): Promise<R> {
  const rows = new Map(given);
  const state: State = {
    get<T extends Table>(table: T, id: string) {
      const key = keyOf(table, id);
      if (!rows.has(key)) throw new NotLoaded(key);
      return rows.get(key) as Tables[T] | undefined;
    },
  };
  for (;;) {
    try {
      return rule(state);
    } catch (error) {
      if (!(error instanceof NotLoaded)) throw error;
      const { key } = error;
      const cut = key.indexOf('/');
      const [table, id] = [key.slice(0, cut) as Table, key.slice(cut + 1)];
      if (table === 'content') rows.set(key, await bus.contents.row(id, own));
      else if (table === 'logged_check') rows.set(key, await loggedCheck(bus, partition, id));
      else rows.set(key, await bus.rows.one(partition, table, id));
    }
  }
}
