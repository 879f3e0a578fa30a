// What the end of a partition's log tells a router that is about to catch up with it.
import { TOPIC } from '../../bus/log/topics.ts';
import type { Log } from '../../bus/ports.ts';
import { PACKED_FROM_VERSION } from '../../bus/store/packed.ts';
import { readCommand } from '../../core/engine/decisions.ts';
import { timeAt } from '../../core/engine/time.ts';
import { readDecision } from '../../core/engine/winners.ts';

/** More than one batch can hold. The last record may have lost, but a command this far before its own has a winner. */
const DECISIONS_IN_DOUBT = 5000;
/** A refusal can be stored anew for a second if the reply before it was left out. */
const MARGIN_MS = 60_000;

export interface Ahead {
  /** No process of the first release is left, so what that release decided can be packed too. */
  packs: boolean;
  /** Every decision that is still to be made will be later than this. A reply that has run out by then is not stored. */
  lapsedBy?: string;
}

export async function lookAhead(log: Log, partition: number, position: number, end: number): Promise<Ahead> {
  const [record] = position < end ? await log.read(TOPIC.events, partition, end - 1, 1) : [];
  const last = record && readDecision(record.value.toString());
  if (!last) return { packs: false };
  const packs = last.v >= PACKED_FROM_VERSION;
  if (Math.min(end - position, last.command_offset) < DECISIONS_IN_DOUBT) return { packs };
  const [decided] = await log.read(TOPIC.commands, partition, last.command_offset - DECISIONS_IN_DOUBT, 1);
  const command = decided && readCommand(decided.value.toString());
  return { packs, lapsedBy: command && timeAt(Math.min(decided.timeMs, Date.parse(command.intake_at)) - MARGIN_MS) };
}
