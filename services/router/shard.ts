// One partition's router. It proposes decisions; the log decides which of them count.
import type { Bus } from '../../bus/bus.ts';
import { EventsReader, START, type Progress } from '../../bus/log/events-reader.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import type { Cursor, LogRecord } from '../../bus/ports.ts';
import { causeOf, Fatal, sleep } from '../../bus/runtime.ts';
import { HEAD_KEY, type Head, type Notice } from '../../bus/store/head.ts';
import { IndexPager } from '../../bus/store/index-pages.ts';
import { FAR_BEHIND_MS } from '../../bus/store/log-clock.ts';
import { PACKED_FROM_VERSION } from '../../bus/store/packed.ts';
import type { Rules } from '../../core/engine/decide.ts';
import { apply, commandOf, propose, readCommand, type CommandRecord } from '../../core/engine/decisions.ts';
import { INDEX, sortable } from '../../core/engine/indexes.ts';
import { outboxRecordsOf, type OutboxRecord } from '../../core/engine/outbox-records.ts';
import { hadNoEffect } from '../../core/engine/quoting.ts';
import { policyOf, type Draft, type Tables } from '../../core/engine/state.ts';
import { requireKnownVersion, versionInForce } from '../../core/engine/versions.ts';
import { parseEffects, parseEvents, tipAfter } from '../../core/engine/winners.ts';
import { isCounted } from '../../schemas/commands.ts';
import type { Decision } from '../../schemas/events.ts';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import { lookAhead } from './look-ahead.ts';
import type { Outbox } from './outbox.ts';
import { inSlices } from './slices.ts';
import { Overtaken, rowCache, Workspace, type RowCache } from './workspace.ts';

const CACHE_BYTES = 8 * 1024 * 1024;
/**
 * What all partitions may hold between two commits of a rebuild. A handoff that opens and closes within one is written
 * only as its tombstone.
 */
const REBUILD_BYTES = 2 * 1024 * 1024;
/** A commit waits for the next read of the log only after a read of this many records. */
const BULK_READ_RECORDS = 100;
const FORGET_EVERY_MS = 10_000;
const FORGET_EVERY_COMMANDS = 250;

export interface ShardObserver {
  /** Decisions that this router made, once they have won. */
  decided(decisions: Decision[]): void;
  diverged(): void;
}

export interface ShardOptions {
  outbox?: Outbox;
  observer?: ShardObserver;
  rules?: Rules;
  /** Called with the store's position after each catching up. No command is decided until it resolves. */
  beforeServing?(position: number): Promise<void>;
  /** Called with the records of this router's own decisions, once they have won at this offset. */
  onWon?(offset: number, records: string[]): void;
  /** Called with the index entries that each commit added. */
  onIndexEntries(indexEntries: string[]): void;
}

interface Batch {
  state: Workspace;
  outboxRecords: OutboxRecord[];
  replies: Notice['replies'];
  waste: NonNullable<Notice['waste']>;
  /** The latest that any wall clock read when these commands were taken in and appended. */
  wallMs: number;
  /** While catching up: the text of the events that it holds. */
  eventBytes: number;
}

export class Shard {
  readonly #bus: Bus;
  readonly #partition: number;
  readonly #options: ShardOptions;
  readonly #cache: RowCache;
  readonly #pager: IndexPager;
  #packs = false;
  #progress: Progress = START;
  #cursor: Cursor | undefined;
  #forgetAtMs = 0;
  #forgetAtCommand = 0;

  constructor(bus: Bus, partition: number, options: ShardOptions) {
    this.#bus = bus;
    this.#partition = partition;
    this.#options = options;
    this.#pager = new IndexPager(bus.store.raw, partition);
    this.#cache = rowCache(Math.ceil(CACHE_BYTES / bus.partitions.length));
  }

  /** The store's position, while this shard has caught up and takes commands. */
  get servingAt(): number | undefined {
    return this.#cursor && this.#progress.position;
  }

  /** Drops what is in memory and starts again from the store. */
  readonly restart = (): void => this.#cursor?.close();

  /** Whatever goes wrong, the remedy is the same: read the store, catch up from `events`, go on. */
  async run(signal: AbortSignal): Promise<void> {
    const { runtime } = this.#bus;
    signal.addEventListener('abort', this.restart);
    for (let failures = 0; !signal.aborted;) {
      try {
        await this.#catchUp(signal);
        await this.#options.beforeServing?.(this.#progress.position);
        await this.#serve(signal, () => (failures = 0));
      } catch (error) {
        if (error instanceof Fatal) throw error;
        if (!(error instanceof Overtaken) && failures % 20 === 0 && !signal.aborted) {
          runtime.logger.warn({ partition: this.#partition, ...causeOf(error) }, 'router interrupted; catching up');
        }
        await sleep(runtime, Math.min(10 * 2 ** failures++, 1000), signal);
      }
    }
  }

  async #catchUp(signal: AbortSignal): Promise<void> {
    const { log, store, installation, runtime, budgets } = this.#bus;
    const partition = this.#partition;
    const { position, values } = await store.read(partition, [HEAD_KEY]);
    const head = values[0] === undefined ? undefined : (JSON.parse(values[0]) as Head);
    const end = await log.end(TOPIC.events, partition);
    const remedy = 'Check the settings. If the log is the right one, empty the store: it is rebuilt from the log.';
    requireKnownVersion('The store', head?.v);
    if (head && head.installation !== installation.id)
      throw new Fatal(`The store belongs to another installation. ${remedy}`);
    if (position > end)
      throw new Fatal(`The store is ahead of the log on partition ${partition} (${position} > ${end}). ${remedy}`);

    if (head) this.#bus.rows.noteTime(partition, head);
    this.#cache.clear();
    const { packs, lapsedBy } = await lookAhead(log, partition, position, end);
    this.#packs ||= packs || (head?.v ?? 1) >= PACKED_FROM_VERSION;
    this.#progress = { position, tip: head?.tip ?? START.tip };
    const reader = new EventsReader(this.#progress, (offset) => {
      runtime.logger.error({ partition, offset }, 'a losing record on events differs from the winner');
      this.#options.observer?.diverged();
    });
    let batch = this.#newBatch();
    const commit = async (): Promise<void> => {
      const { progress } = reader;
      await this.#finish(batch, progress, progress.position >= end);
      batch = this.#newBatch();
    };
    while (reader.progress.position < end) {
      const fetched = await reader.fetch(log, partition);
      await inSlices(budgets.router, partition, fetched, signal, async (records, rowBytes) => {
        const count = await this.#apply(batch, reader, records, rowBytes, end, lapsedBy);
        const held = batch.eventBytes + batch.state.loadedBytes;
        if (count > 0 && held > REBUILD_BYTES / this.#bus.partitions.length) await commit();
        return count;
      });
      signal.throwIfAborted();
      const readsInBulk = reader.progress.position < end && fetched.length >= BULK_READ_RECORDS;
      if (!readsInBulk && reader.progress.position > this.#progress.position) await commit();
    }
    if (position === end && !head?.ready) await commit();
  }

  /** Applies the winners among records of `events`, as far as their rows fit. Returns how many records that passes. */
  async #apply(
    batch: Batch,
    reader: EventsReader,
    records: LogRecord[],
    rowBytes: number,
    end: number,
    lapsedBy = '',
  ): Promise<number> {
    const from = reader.progress;
    // A command's body is needed only for agents' records that are still to be sent, and for the last commit's notice.
    const wholeFrom = Math.min(this.#options.outbox?.sent.offset ?? end, end - BULK_READ_RECORDS);
    const winners = reader.winnersAmong(records);
    const decisions = winners.map((winner) => (winner.offset < wholeFrom ? parseEffects : parseEvents)(winner));
    const fitting = await batch.state.prefetchDecided(decisions, rowBytes);
    if (fitting < decisions.length) {
      const last = winners[fitting - 1];
      reader.rewind(last ? { position: last.offset + 1, tip: tipAfter(last) } : from);
      if (!last) return 0;
    }
    for (const [place, { offset, eventTexts }] of winners.slice(0, fitting).entries()) {
      const decision = decisions[place] as Decision;
      const after = await batch.state.run(() => apply(batch.state, decision));
      for (const [key, row] of after.changes)
        if (key.startsWith('reply/') && (row as Tables['reply']).keep_until < lapsedBy) after.changes.delete(key);
      await this.#take(batch, decision, after, offset);
      for (const text of eventTexts.slice(offset < wholeFrom ? 1 : 0)) batch.eventBytes += text.length;
    }
    const { position } = reader.progress;
    return records.filter(({ offset }) => offset < position).length;
  }

  async #serve(signal: AbortSignal, onProgress: () => void): Promise<void> {
    if (signal.aborted) return;
    const cursor = (this.#cursor = this.#bus.log.follow(
      TOPIC.commands,
      this.#partition,
      this.#progress.tip.next_command,
    ));
    try {
      for (let records; (records = await cursor.next()).length > 0;) {
        await inSlices(this.#bus.budgets.router, this.#partition, records, signal, (slice, rowBytes) =>
          this.#propose(slice, rowBytes),
        );
        onProgress();
      }
    } finally {
      cursor.close();
      this.#cursor = undefined;
    }
  }

  /** Decides as many of the commands as fit in one append, and as their rows fit. Returns how many. */
  async #propose(slice: LogRecord[], rowBytes: number): Promise<number> {
    const { log, runtime, payloads } = this.#bus;
    const partition = this.#partition;
    const batch = this.#newBatch();
    const records = slice.map(({ offset, timeMs, value }): CommandRecord => {
      const text = value.toString();
      return { offset, timeMs, text, command: readCommand(text) };
    });
    records.length = await batch.state.prefetch(
      records.map(({ command }) => command),
      rowBytes,
    );
    if (records.length === 0) return 0;
    await batch.state.prefetchChecks(records.map(({ command }) => command));
    const { position } = this.#progress;
    let { tip } = this.#progress;
    const made: { value: string; decision: Decision }[] = [];
    let bytes = 0;
    for (const record of records) {
      const { decision, text, state, fault } = await batch.state.run(() =>
        propose(batch.state, tip, record, this.#options.rules),
      );
      if (made.length > 0 && (bytes += text.length) > MAX_BATCH_BYTES) break;
      if (fault)
        runtime.logger.error(
          { partition, offset: record.offset, request_id: record.command?.request_id, ...causeOf(fault) },
          'command faulted',
        );
      if (record.command) payloads.keep(partition, record.offset, record.command);
      await this.#take(batch, decision, state, position + made.length);
      batch.wallMs = Math.max(batch.wallMs, record.timeMs);
      made.push({ value: text, decision });
      tip = tipAfter(decision);
      if (text.length > MAX_BATCH_BYTES) break;
    }
    // A batch that lands right after the known tail has won. Otherwise only reading `events` back can tell.
    if (
      (await log.append(
        TOPIC.events,
        partition,
        made.map(({ value }) => ({ value })),
      )) !== position
    )
      throw new Overtaken();
    this.#options.onWon?.(
      position,
      made.map(({ value }) => value),
    );
    await this.#finish(batch, { position: position + made.length, tip }, true);
    this.#options.observer?.decided(made.map(({ decision }) => decision));
    return made.length;
  }

  #newBatch(): Batch {
    return {
      state: new Workspace(this.#bus, this.#partition, this.#progress.position, this.#cache, this.#packs),
      outboxRecords: [],
      replies: [],
      waste: [],
      wallMs: 0,
      eventBytes: 0,
    };
  }

  async #take(batch: Batch, decision: Decision, after: Draft, offset: number): Promise<void> {
    const { outbox } = this.#options;
    if (outbox && offset >= outbox.sent.offset) {
      for (const outboxRecord of await batch.state.run(() => outboxRecordsOf(decision, batch.state, after)))
        batch.outboxRecords.push(outboxRecord);
    }
    batch.state.absorb(after, decision, offset);
    const command = commandOf(decision);
    if (!command) return;
    batch.replies.push([command.id, decision.reply]);
    const { kind, id } = command.actor;
    if (hadNoEffect(decision.events) && !isCounted(command)) batch.waste.push([{ kind, id }, command.bytes ?? 0]);
    batch.wallMs = Math.max(batch.wallMs, Date.parse(command.intake_at));
  }

  /** For winners only: the agents' records go out, and then the state is committed, which answers whoever waits. */
  async #finish(
    { state, outboxRecords, replies, waste, wallMs }: Batch,
    progress: Progress,
    ready: boolean,
  ): Promise<void> {
    const { outbox, onIndexEntries } = this.#options;
    const policy = outboxRecords.length > 0 ? await state.run(() => policyOf(state)) : undefined;
    if (policy) await outbox?.send(outboxRecords, policy);
    outbox?.sent.advance(progress.position);
    const timeMs = Date.parse(progress.tip.time);
    if (timeMs >= this.#forgetAtMs && (await state.forgetReplies(INDEX.forget, progress.tip.time)))
      this.#forgetAtMs = timeMs + FORGET_EVERY_MS;
    const next = progress.tip.next_command;
    if (next >= this.#forgetAtCommand && (await state.forgetReplies(INDEX.lapse, sortable(next))))
      this.#forgetAtCommand = next + FORGET_EVERY_COMMANDS;
    const v = Math.max(await state.run(() => versionInForce(state)), state.packs ? PACKED_FROM_VERSION : 1);
    const { installation, runtime, clock } = this.#bus;
    const leadMs = wallMs > 0 ? timeMs - Math.max(wallMs, runtime.now()) : 0;
    const lead_ms = leadMs > 0 ? leadMs : undefined;
    const ownLeadMs = timeMs - runtime.now();
    const router_lead_ms = wallMs > 0 && ownLeadMs > FAR_BEHIND_MS ? ownLeadMs : undefined;
    const policy_version = await state.run(() => state.get('policy', '')?.version);
    const head: Head = {
      v,
      policy_version,
      installation: installation.id,
      tip: progress.tip,
      lead_ms,
      router_lead_ms,
      ready,
    };
    clock.observe(progress.tip.time);
    const indexEntries = await state.commit(progress.position, head, { replies, waste }, this.#pager);
    this.#packs = state.packs;
    this.#progress = progress;
    onIndexEntries(indexEntries);
  }
}
