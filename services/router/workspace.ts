import { LRUCache } from 'lru-cache';
import type { Bus } from '../../bus/bus.ts';
import type { Commit, Log } from '../../bus/ports.ts';
import { HEAD_KEY, type Head, type Notice } from '../../bus/store/head.ts';
import type { IndexPager } from '../../bus/store/index-pages.ts';
import type { ParsedRow } from '../../bus/store/just-committed.ts';
import { placesAfter, PLACES_KEY, readLoggedChecks, type Places } from '../../bus/store/logged-checks.ts';
import { PACKED_FROM_VERSION, type PackedStore } from '../../bus/store/packed.ts';
import { repliesDue, sharedEntries } from '../../bus/store/replies.ts';
import { tracked } from '../../bus/store/tombstones.ts';
import type { Contents } from '../../bus/vault/contents.ts';
import { loggedCheckIdOf } from '../../core/checks/ids.ts';
import { budgetId } from '../../core/checks/state.ts';
import { commandOf } from '../../core/engine/decisions.ts';
import type { TrackedHandoff } from '../../core/engine/handoff-row.ts';
import { indexEntriesOf } from '../../core/engine/indexes.ts';
import {
  keyOf,
  NotLoaded,
  type Draft,
  type HandoffState,
  type State,
  type Table,
  type Tables,
} from '../../core/engine/state.ts';
import { hasChange } from '../../core/engine/versions.ts';
import { parsedSizeOf } from '../../core/intake/footprint.ts';
import type { QuotedCommand } from '../../schemas/commands.ts';
import type { Decision } from '../../schemas/events.ts';

/** The store is not where this router left it: it was flushed or restored, or another router has gone on. */
export class Overtaken extends Error {}

const LOGGED_CHECK = 'logged_check/';

export type RowCache = LRUCache<string, object>;

export function rowCache(bytes: number): RowCache {
  return new LRUCache({ maxSize: bytes });
}

/** What has ended is seldom read again. Keeping it would push out what is open, and burden the collector. */
function isLive(key: string, row: unknown): boolean {
  if (key.startsWith('handoff/')) return !(row as HandoffState).ending;
  if (key.startsWith('task/')) return (row as Tables['task']).waiting.length > 0;
  return !key.startsWith('reply/');
}

function requestIdsOf(command: QuotedCommand | undefined): string[] {
  if (command?.type === 'tick') return command.body.request_ids;
  return command?.request_id === undefined ? [] : [command.request_id];
}

/** The rows that a check is likely to read, beside its reply. */
function checkKeysOf(command: QuotedCommand): string[] {
  if (command.type !== 'check.request') return [];
  const budget = command.body?.usage ? [keyOf('budget', budgetId(command.actor.id, command.body.task_id))] : [];
  return [keyOf('withdrawals', ''), ...budget];
}

/** What callers chose the shape of can take far more memory than its text. */
function sizeOf(key: string, row: object, textBytes: number): number {
  if (!key.startsWith('handoff/')) return textBytes;
  const { action, proposal, signoffs } = row as HandoffState;
  return parsedSizeOf([action, proposal, signoffs], textBytes);
}

/** The state for one batch: rows as the store has them at one position, and the batch's changes on top. */
export class Workspace implements State {
  readonly #log: Log;
  readonly #store: PackedStore;
  readonly #contents: Contents;
  readonly #rows: Bus['rows'];
  readonly #partition: number;
  readonly #position: number;
  readonly #cache: RowCache;
  readonly #loaded = new Map<string, unknown>();
  readonly #changed = new Map<string, unknown>();
  readonly #forgotten: string[] = [];
  #packs: boolean;
  #loadedBytes = 0;

  constructor(
    { log, store, contents, rows }: Pick<Bus, 'log' | 'store' | 'contents' | 'rows'>,
    partition: number,
    position: number,
    cache: RowCache,
    packs = false,
  ) {
    this.#log = log;
    this.#rows = rows;
    this.#packs = packs;
    this.#store = store;
    this.#contents = contents;
    this.#partition = partition;
    this.#position = position;
    this.#cache = cache;
  }

  /** Whether rows are stored packed, which the first release cannot read. */
  get packs(): boolean {
    return this.#packs;
  }

  /** How much text of rows it has read from the store. */
  get loadedBytes(): number {
    return this.#loadedBytes;
  }

  get<T extends Table>(table: T, id: string): Tables[T] | undefined {
    const key = keyOf(table, id);
    if (this.#changed.has(key)) return this.#changed.get(key) as Tables[T] | undefined;
    if (!this.#has(key)) throw new NotLoaded(key);
    return this.#loaded.get(key) as Tables[T] | undefined;
  }

  /**
   * Fetches what these commands will most likely need. `run` fetches whatever else they do. It reads at most `rowBytes`
   * of handoffs' rows, and returns for how many of the commands that was enough.
   */
  prefetch(commands: readonly (QuotedCommand | undefined)[], rowBytes: number): Promise<number> {
    return this.#prefetch(commands, commands, rowBytes);
  }

  /** `prefetch` for decisions that are in the log, which show that many rows are new or will not be asked for. */
  prefetchDecided(decisions: readonly Decision[], rowBytes: number): Promise<number> {
    for (const { events } of decisions) {
      const id = events.find(({ type }) => type === 'handoff.accepted')?.request_id;
      if (id !== undefined) this.#loaded.set(keyOf('handoff', id), undefined);
    }
    return this.#prefetch(
      decisions.map(commandOf),
      decisions.filter(({ reply }) => reply.error).map(commandOf),
      rowBytes,
    );
  }

  async #prefetch(
    all: readonly (QuotedCommand | undefined)[],
    withReplies: readonly (QuotedCommand | undefined)[],
    rowBytes: number,
  ): Promise<number> {
    const commands = all.flatMap((command) => command ?? []);
    const others = this.#load([
      keyOf('policy', ''),
      keyOf('rules', ''),
      keyOf('suspensions', ''),
      keyOf('members', ''),
      PLACES_KEY,
      ...commands.flatMap(checkKeysOf),
      ...withReplies.flatMap((command) => (command ? keyOf('reply', command.id) : [])),
      ...commands.flatMap(({ type, task_id }) =>
        task_id === undefined || type === 'check.request' ? [] : keyOf('task', task_id),
      ),
      ...commands.flatMap(({ task_id, sealed }) => (task_id !== undefined && sealed ? keyOf('custody', task_id) : [])),
    ]);
    const keysOf = (command: QuotedCommand | undefined): string[] =>
      requestIdsOf(command).map((id) => keyOf('handoff', id));
    await Promise.all([others, this.#load(commands.flatMap(keysOf), rowBytes)]);
    const short = all.findIndex((command) => !keysOf(command).every((key) => this.#has(key)));
    const fitting = short < 0 ? all.length : short;
    const requestIds = all.slice(0, fitting).flatMap(requestIdsOf);
    const taskIds = requestIds.flatMap((id) => this.get('handoff', id)?.task_id ?? []);
    await this.#load(taskIds.map((id) => keyOf('task', id)));
    return fitting;
  }

  /** Fetches the checks that these commands report on. Only deciding needs them, so `prefetch` leaves them out. */
  async prefetchChecks(commands: readonly (QuotedCommand | undefined)[]): Promise<void> {
    const ids = commands.flatMap((command) => (command?.type === 'outcome.report' && command.body?.check_id) || []);
    if (ids.length === 0) return;
    await Promise.all([
      this.#load(ids.map((id) => keyOf('check', id))),
      this.#loadChecks(ids.flatMap((id) => loggedCheckIdOf(id) ?? [])),
    ]);
  }

  /** Runs a pure function of this state, again after each row that it turns out to need. */
  async run<T>(work: () => T): Promise<T> {
    const opened: string[] = [];
    // A decision records a value as read or as unread, so it must not meet both.
    const met = new Map<string, Tables['content'][number]>();
    try {
      for (;;) {
        try {
          return work();
        } catch (error) {
          if (!(error instanceof NotLoaded)) throw error;
          const { key } = error;
          if (key.startsWith('content/')) {
            opened.push(key);
            const id = key.slice('content/'.length);
            const row = await this.#contents.row(id, met);
            id.split(' ').forEach((pointer, index) => met.set(pointer, row[index] ?? 'unreachable'));
            this.#loaded.set(key, row);
          } else if (key.startsWith(LOGGED_CHECK)) {
            await this.#loadChecks([key.slice(LOGGED_CHECK.length)]);
          } else {
            await this.#load([key]);
          }
        }
      }
    } finally {
      // The vault's values can be large, and are held for one command only.
      for (const key of opened) this.#loaded.delete(key);
    }
  }

  /** Takes on the state after the decision that is, or will be, at this offset of `events`. It follows `prefetch`. */
  absorb(draft: Draft, decision: Decision, offset: number): void {
    this.#packs ||= decision.v >= PACKED_FROM_VERSION;
    for (const [key, row] of draft.changes) {
      const tracks = key.startsWith('handoff/') && (this.#packs || (row as TrackedHandoff).decisions);
      if (key.startsWith(LOGGED_CHECK)) this.#loaded.set(key, row);
      else this.#changed.set(key, tracks ? tracked(row as HandoffState, decision, offset) : row);
    }
    this.#place(decision, offset);
  }

  /** Notes where in `events` a winning decision is, so that a check can be found there. */
  #place({ v, command_offset }: Decision, offset: number): void {
    if (!hasChange(v, 'checks_are_read_from_the_log')) return;
    const before = (this.#changed.get(PLACES_KEY) ?? this.#loaded.get(PLACES_KEY) ?? []) as Places;
    const after = placesAfter(before, command_offset, offset);
    if (after !== before) this.#changed.set(PLACES_KEY, after);
  }

  /** Drops stored replies that come before a bound in one of their two indexes. False if more are left to drop. */
  async forgetReplies(index: string, bound: string): Promise<boolean> {
    const range = { after: `${index}/`, before: `${index}/${bound}` };
    const { entries, ids, more } = await repliesDue(this.#store, this.#partition, range);
    await this.#load(ids.map((id) => keyOf('reply', id)));
    for (const id of ids) {
      // The command may have come again since, and have a new reply.
      const [own = ''] = indexEntriesOf(keyOf('reply', id), this.get('reply', id));
      if (own > range.after && own < range.before) this.#changed.set(keyOf('reply', id), undefined);
    }
    this.#forgotten.push(...entries);
    return !more;
  }

  /** Writes the changes, their index entries and the new position in one step. Returns the entries that were added. */
  async commit(
    position: number,
    head: Head,
    { replies, waste }: Pick<Notice, 'replies' | 'waste'>,
    pager: IndexPager,
  ): Promise<string[]> {
    // Index entries follow from a row's change, except a packed reply's.
    await this.#load([...this.#changed.keys()].filter((key) => !(this.#packs && key.startsWith('reply/'))));
    const rows: Commit['rows'] = [];
    const copies: Commit['copies'] = head.ready ? [] : undefined;
    const replyEntries: string[] = [];
    const handoffs: ParsedRow[] = [];
    const [addEntries, removeEntries]: [string[], string[]] = [[], this.#forgotten];
    for (const [key, row] of this.#changed) {
      const whole = head.ready && key.startsWith('handoff/') ? JSON.stringify(row) : undefined;
      if (whole) handoffs.push({ text: whole, row: row as HandoffState });
      rows.push([
        key,
        row === undefined
          ? null
          : this.#packs
            ? this.#store.pack(key, row, copies, whole)
            : (whole ?? JSON.stringify(row)),
      ]);
      if (this.#packs && key.startsWith('reply/')) {
        replyEntries.push(...indexEntriesOf(key, row));
        continue;
      }
      const [before, after] = [indexEntriesOf(key, this.#loaded.get(key)), indexEntriesOf(key, row)];
      addEntries.push(...after.filter((indexEntry) => !before.includes(indexEntry)));
      removeEntries.push(...before.filter((indexEntry) => !after.includes(indexEntry)));
    }
    addEntries.push(...sharedEntries(replyEntries));
    const paged = this.#packs ? await pager.changesFor(addEntries) : { addEntries, removeEntries: [] };
    const changed = rows.map(([key]) => key).filter((key) => !key.startsWith('reply/') && !key.startsWith('task/'));
    const notice: Notice = {
      partition: this.#partition,
      from: this.#position,
      position,
      time: head.tip.time,
      replies,
      waste,
      changed,
      ended: changed.filter((key) => key.startsWith('handoff/') && (this.#changed.get(key) as HandoffState).ending),
      indexes: [...new Set(addEntries.map((indexEntry) => indexEntry.slice(0, indexEntry.indexOf('/'))))],
    };
    this.#rows.justCommitted.keep(handoffs);
    const committed = await this.#store.commit(this.#partition, {
      from: this.#position,
      position,
      rows: [...rows, [HEAD_KEY, JSON.stringify(head)]],
      addEntries: paged.addEntries,
      removeEntries: removeEntries.concat(paged.removeEntries),
      copies,
      notice: head.ready ? JSON.stringify(notice) : undefined,
    });
    if (!committed) throw new Overtaken();
    for (const [key, text] of rows) this.#remember(key, this.#changed.get(key), text?.length);
    return addEntries;
  }

  #has(key: string): boolean {
    if (this.#loaded.has(key)) return true;
    const row = this.#cache.get(key);
    if (row) this.#loaded.set(key, row);
    return row !== undefined;
  }

  #remember(key: string, row: unknown, size: number | undefined): void {
    if (size === undefined || !isLive(key, row)) this.#cache.delete(key);
    // Every batch needs the policy, so it is kept however large it is.
    else
      this.#cache.set(key, row as object, { size: key === keyOf('policy', '') ? 1 : sizeOf(key, row as object, size) });
  }

  /** A router must not decide on rows that its successor wrote, or on a store that was flushed. */
  #requireOwn(position: number): void {
    if (position !== this.#position) throw new Overtaken();
  }

  async #loadChecks(ids: string[]): Promise<void> {
    const bus = { log: this.#log, store: this.#store };
    const { position, checks } = await readLoggedChecks(bus, this.#partition, ids.map(Number));
    this.#requireOwn(position);
    ids.forEach((id, index) => this.#loaded.set(keyOf('logged_check', id), checks[index]));
  }

  async #load(wanted: string[], maxBytes?: number): Promise<void> {
    const keys = [...new Set(wanted)].filter((key) => !this.#has(key));
    if (keys.length === 0) return;
    const { position, values } = await this.#store.read(this.#partition, keys, maxBytes);
    this.#requireOwn(position);
    values.forEach((text, index) => {
      const key = keys[index] as string;
      const row: unknown = text === undefined ? undefined : JSON.parse(text);
      this.#loadedBytes += text?.length ?? 0;
      this.#loaded.set(key, row);
      this.#remember(key, row, text?.length);
    });
  }
}
