// History from the log itself. It only fetches: it joins no group, saves no position and creates no topic.
import { EventsReader } from '../../bus/log/events-reader.ts';
import { readNotes } from '../../bus/log/installation-notes.ts';
import { readInstallation } from '../../bus/log/installation.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { requireArrived } from '../../bus/migration/notes.ts';
import type { Log, LogRecord } from '../../bus/ports.ts';
import { readCommand, type CommandRecord } from '../../core/engine/decisions.ts';
import { parseEvents } from '../../core/engine/winners.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { PastDecision } from './history.ts';
import type { History } from './replay.ts';

function inputOf({ offset, timeMs, value }: LogRecord): CommandRecord {
  const text = value.toString();
  return { offset, timeMs, text, command: readCommand(text) };
}

/**
 * Each command comes from `commands`, and not from the decision's own copy, so the copy and its time are checked too.
 * Before `movedAt` the broker's times are those of the move, so each decision's own time stands in, as in an export.
 */
async function* decisionsOn(log: Log, partition: number, end: number, movedAt = 0): AsyncGenerator<PastDecision> {
  const commandsEnd = await log.end(TOPIC.commands, partition);
  let commands = new Map<number, LogRecord>();
  for await (const winners of new EventsReader().until(log, partition, end)) {
    for (const winner of winners) {
      const { command_offset: offset, time, events, reply } = parseEvents(winner);
      if (!commands.has(offset) && offset < commandsEnd) {
        const records = await log.read(TOPIC.commands, partition, offset, MAX_BATCH_BYTES);
        commands = new Map(records.map((record) => [record.offset, record]));
      }
      const record = commands.get(offset);
      const moved = winner.offset < movedAt ? { timeMs: Date.parse(time) } : {};
      yield { offset, time, events, reply, input: record && inputOf({ ...record, ...moved }) };
    }
  }
}

/** It ends where `events` ended at this call. */
export async function historyOnTopics(log: Log): Promise<History> {
  const installation = (await log.partitionsOf(TOPIC.commands)) && (await readInstallation(log));
  if (!installation) {
    throw new PassdownError(
      'not_found',
      'This log holds no Passdown installation. On Kafka, check PASSDOWN_TOPIC_PREFIX',
    );
  }
  const arrival = (await log.partitionsOf(TOPIC.installation)) ? requireArrived(await readNotes(log)) : undefined;
  const history: History = [];
  for (let partition = 0; partition < installation.partitions; partition++) {
    const end = await log.end(TOPIC.events, partition);
    history.push(() => decisionsOn(log, partition, end, arrival?.events_end[partition]));
  }
  return history;
}
