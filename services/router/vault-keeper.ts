// Makes the vault follow one partition's decisions. It runs beside the router, so a vault that is away delays no deadline.
import type { Bus } from '../../bus/bus.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { causeOf, Fatal, WakeSignal } from '../../bus/runtime.ts';
import type { Scope, Vault } from '../../bus/vault/port.ts';
import { parseEvents, readDecision } from '../../core/engine/winners.ts';
import { allPointersIn } from '../../core/proofs/contents.ts';
import { erasedScopes } from '../../core/vault/custody.ts';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import { retain } from './retention.ts';
import { namesErasure, type Settling, type Unsettled } from './unsettled.ts';

const LOOK_EVERY_MS = 1000;
const SWEEP_EVERY_MS = 600_000;
/** How long contents may wait for their command. An attachment is uploaded well before the request that names it. */
const UNLOGGED_MS = 86_400_000;

interface Keeper {
  bus: Bus;
  vault: Vault;
  partition: number;
  unsettled: Unsettled;
}

/** A losing record can name an erasure too, so only those count that the store has taken from a winner. */
async function erasedBy({ rows }: Bus, partition: number, texts: string[]): Promise<Scope[]> {
  const named = texts.flatMap((text) => {
    const decision = namesErasure(text) ? readDecision(text) : undefined;
    return (decision ? parseEvents(decision).events : []).flatMap((event) =>
      event.type === 'task.erased' ? { scope: event.data.scope, task_id: event.task_id ?? '', partition } : [],
    );
  });
  if (named.length === 0) return [];
  const custodies = await rows.many(
    partition,
    'custody',
    named.map(({ task_id }) => task_id),
  );
  return named.filter(({ scope, task_id }, index) => erasedScopes(task_id, custodies[index]).includes(scope));
}

async function readEvents({ log }: Bus, partition: number, from: number, end: number): Promise<Settling> {
  const records = (await log.read(TOPIC.events, partition, from, MAX_BATCH_BYTES)).filter(({ offset }) => offset < end);
  const last = records.at(-1);
  if (!last) throw new Error(`The events topic has no record at ${partition}/${from}`);
  return { texts: records.map(({ value }) => value.toString()), end: last.offset + 1 };
}

/**
 * Deletes what has been erased, and marks what has been logged, as far as the store has come. No chain is
 * checked: a losing record quotes a logged command too, so its marks do no harm.
 */
async function settle({ bus, vault, partition, unsettled }: Keeper, signal: AbortSignal): Promise<void> {
  const { log, rows, notices } = bus;
  const saved = await vault.progress(partition);
  const end = await rows.position(partition);
  let { position } = JSON.parse(saved ?? '{"position":0}') as { position: number };
  // The vault is ahead of a log that was restored from an older backup.
  if (position > end && position > (await log.end(TOPIC.events, partition))) position = 0;
  while (position < end && !signal.aborted) {
    const { texts, end: next } = unsettled.take(position, end) ?? (await readEvents(bus, partition, position, end));
    position = next;
    const erased = await erasedBy(bus, partition, texts);
    const logged = texts.flatMap(allPointersIn);
    await vault.settle(partition, { progress: JSON.stringify({ position }), logged, erased });
    for (const { scope } of erased) notices.announce(`erased/${scope}`);
  }
}

async function follow(keeper: Keeper, signal: AbortSignal): Promise<void> {
  const { bus, vault, partition } = keeper;
  const { log, rows, runtime, notices } = bus;
  const wakeSignal = new WakeSignal(runtime);
  const stop = notices.on('custody', wakeSignal.wake);
  signal.addEventListener('abort', wakeSignal.wake);
  /** Once the commands up to `end` are settled, what was written long before `atMs` and is still unmarked never came. */
  let mark: { end: number; atMs: number } | undefined;
  let [markAt, failures] = [0, 0];
  for (; !signal.aborted; await wakeSignal.wait(LOOK_EVERY_MS)) {
    if (!vault.inUse) continue;
    try {
      if (!mark && runtime.monotonic() >= markAt)
        mark = { atMs: runtime.now(), end: await log.end(TOPIC.commands, partition) };
      const decided = mark ? await rows.nextCommand(partition) : 0;
      await settle(keeper, signal);
      if (mark && decided >= mark.end && !signal.aborted) {
        await vault.sweep(partition, mark.atMs - UNLOGGED_MS);
        [mark, markAt] = [undefined, runtime.monotonic() + SWEEP_EVERY_MS];
      }
      failures = 0;
    } catch (error) {
      if (error instanceof Fatal) throw error;
      if (failures++ % 60 === 5 && !signal.aborted)
        runtime.logger.warn({ partition, ...causeOf(error) }, 'cannot bring the vault up to date; erasures wait');
    }
  }
  stop();
}

export async function keepVault(bus: Bus, partition: number, unsettled: Unsettled, signal: AbortSignal): Promise<void> {
  const { vault } = bus;
  if (vault)
    await Promise.all([follow({ bus, vault, partition, unsettled }, signal), retain(bus, vault, partition, signal)]);
}
