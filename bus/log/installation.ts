// The first record of `commands` pins the installation, its partition count and its record limit.
import { readCommand } from '../../core/engine/decisions.ts';
import { RULES_VERSION } from '../../core/engine/versions.ts';
import { prepare, serviceActor } from '../../core/intake/intake.ts';
import type { Installation } from '../../schemas/commands.ts';
import { MAX_RECORD_BYTES, MIN_RECORD_BYTES, recordLimitOf } from '../../schemas/limits.ts';
import type { Log, TopicSpec, TopicState } from '../ports.ts';
import { Fatal, stampOf, type Runtime } from '../runtime.ts';
import { PERMANENT_TOPICS, permanentTopic, requireTopics, TOPIC } from './topics.ts';

interface InstallOptions {
  /** The partition count that was asked for. */
  wanted?: number;
  /** The partition count of a new installation, if none was asked for. */
  usual: number;
  /** By default a new installation starts on the newest rules. */
  rulesVersion?: number;
  /** A new installation pins this record limit, or its broker's if that is lower. */
  maxRecordBytes?: number;
  /** Runs once the topics exist, and may throw to keep anything from being written to them. */
  beforePinning?(): Promise<unknown>;
}

/** Undefined while the partition is empty. */
export async function readInstallation(log: Log, partition = 0): Promise<Installation | undefined> {
  const [first] = await log.read(TOPIC.commands, partition, 0, 1);
  if (!first) return undefined;
  const command = readCommand(first.value.toString());
  if (first.offset === 0 && command?.type === 'installation.pin') return command.body;
  throw new Fatal(`Partition ${partition} of the commands topic does not begin with an installation record`);
}

/**
 * Creates the permanent topics and pins them, or checks them. Any number of processes may do so at once: the first
 * record wins.
 */
export async function ensureInstalled(
  log: Log,
  runtime: Runtime,
  { rulesVersion = RULES_VERSION, maxRecordBytes, beforePinning, ...count }: InstallOptions,
): Promise<Installation> {
  const within = (name: string, partitions: number, limit: number | undefined): TopicSpec => ({
    ...permanentTopic(name, partitions, limit),
    // Version 1 of the rules knows only the full limit.
    leastRecordBytes: rulesVersion > 1 ? MIN_RECORD_BYTES : undefined,
  });
  const lowest = (states: TopicState[]): number =>
    Math.min(maxRecordBytes ?? MAX_RECORD_BYTES, ...states.map((state) => state.maxRecordBytes ?? Infinity));
  const states = await requireTopics(log, [within(TOPIC.commands, count.wanted ?? count.usual, maxRecordBytes)]);
  const { partitions } = states[0] as TopicState;
  const others = [TOPIC.events, TOPIC.checkpoints].map((name) => within(name, partitions, lowest(states)));
  states.push(...(await requireTopics(log, others)));
  if (beforePinning) await beforePinning();

  const pin = async (partition: number, body: Installation): Promise<Installation> => {
    const found = await readInstallation(log, partition);
    if (found) return found;
    const { text } = prepare(
      { type: 'installation.pin', actor: serviceActor('router'), body },
      partitions,
      stampOf(runtime),
    );
    await log.append(TOPIC.commands, partition, [{ value: text }]);
    return pin(partition, body);
  };
  const installation = await pin(0, {
    id: runtime.random().slice(0, 16),
    partitions,
    rules_version: rulesVersion > 1 ? rulesVersion : undefined,
    max_record_bytes: lowest(states) < MAX_RECORD_BYTES ? lowest(states) : undefined,
  });
  // A decision that its topic refused would stop a partition, and the rules go by the limit that was pinned.
  const limit = recordLimitOf(installation);
  if (states.some((state) => (state.maxRecordBytes ?? limit) < limit))
    await requireTopics(
      log,
      PERMANENT_TOPICS.map((name) => permanentTopic(name, partitions, limit)),
    );
  const odd = [...states.map((state) => state.partitions), count.wanted ?? partitions].find(
    (found) => found !== installation.partitions,
  );
  if (odd !== undefined) {
    throw new Fatal(
      `This installation was made with ${installation.partitions} partition(s), but its topics or PASSDOWN_PARTITIONS say ${odd}. ` +
        'The count cannot change, because it decides where each task lives.',
    );
  }
  for (let partition = 1; partition < partitions; partition++) {
    if ((await pin(partition, installation)).id !== installation.id) {
      throw new Fatal(`Partition ${partition} of the commands topic belongs to another installation`);
    }
  }
  return installation;
}
