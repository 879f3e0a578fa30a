// The Kafka door: reads `requests` and each `requests.<agent>`, and puts their records through intake.
import { serveAssignedPartitions } from '../../../bus/log/assignment.ts';
import { leading } from '../../../bus/log/batches.ts';
import { keepPrepared, REFRESH_MS } from '../../../bus/log/keep-prepared.ts';
import { Position } from '../../../bus/log/position.ts';
import { Subjects } from '../../../bus/log/subjects.ts';
import { deadLettersTopic, requestsTopic, requireTopics, TOPIC } from '../../../bus/log/topics.ts';
import { REST_SHARE } from '../../../bus/memory/budgets.ts';
import { FairQueue } from '../../../bus/memory/fair-queue.ts';
import type { Closable, LogRecord } from '../../../bus/ports.ts';
import { WakeSignal, retryForever } from '../../../bus/runtime.ts';
import { PassdownError } from '../../../schemas/errors.ts';
import { LARGE_BODY_BYTES, MAX_BATCH_BYTES, MAX_HANDOFF_BYTES } from '../../../schemas/limits.ts';
import type { Policy } from '../../../schemas/policy.ts';
import { Rates } from '../rates.ts';
import { DoorBatch, type DoorParts, type Origin, type OriginState } from './door-batch.ts';
import { DoorWindow, type Written } from './door-window.ts';
import { DoorWorkers } from './door-workers.ts';

const RECORDS_AT_ONCE = 500;

export interface KafkaDoor extends Closable {
  /** Rejects until the topics of the policy in force exist, or are known to be faulty. */
  ready(): Promise<void>;
}

/** Puts the first of these records through intake, as many as fill a batch, and writes what they lead to. */
async function takeIn(
  parts: DoorParts,
  origin: Origin,
  state: OriginState,
  records: LogRecord[],
  signal: AbortSignal,
): Promise<{ taken: number; commands: Written[] }> {
  const { runtime } = parts.handoffService.bus;
  const policy = await retryForever(runtime, 'read the policy', signal, () => parts.handoffService.policy());
  const batch = new DoorBatch(parts, origin, policy, state);
  let taken = 0;
  await retryForever(runtime, 'take requests in', signal, async () => {
    await batch.foresee(records);
    for (; taken < records.length && !batch.full; taken++) await batch.add(records[taken] as LogRecord);
  });
  return { taken, commands: await retryForever(runtime, 'write commands', signal, () => batch.write()) };
}

/** The position moves only after a batch's commands are durable, so a crash repeats records and loses none. */
async function servePartition(
  parts: DoorParts,
  origin: Origin,
  largeRecords: FairQueue,
  signal: AbortSignal,
): Promise<void> {
  const { log, runtime } = parts.handoffService.bus;
  const { topic, partition } = origin;
  const position = await retryForever(runtime, 'load a position', signal, () =>
    Position.load(log, runtime, 'gateway', topic, partition),
  );
  const state = { rates: new Rates(), workers: new DoorWorkers(runtime, parts.handoffService.waitingWorkers) };
  const window = new DoorWindow(parts.handoffService.bus);
  const cursor = log.follow(topic, partition, position.offset);
  signal.addEventListener('abort', cursor.close);
  try {
    for (let records; !signal.aborted && (records = await cursor.next()).length > 0;) {
      while (records.length > 0) {
        const { slice, bytes } = leading(records.slice(0, RECORDS_AT_ONCE), MAX_BATCH_BYTES);
        // Large records stay on their topic until the topic's earlier ones are decided, whichever partition they are on.
        const large = slice.some(({ value }) => value.length > LARGE_BODY_BYTES);
        const endTurn = large ? await largeRecords.enter(topic, bytes, signal) : undefined;
        try {
          const { taken, commands } = await takeIn(parts, origin, state, slice, signal);
          position.moveTo((records.splice(0, taken).at(-1)?.offset as number) + 1);
          if (large) await window.untilDecided(commands, signal);
          await window.pass(commands, signal);
        } finally {
          endTurn?.();
        }
      }
    }
  } finally {
    cursor.close();
    state.workers.close();
    await position.close();
  }
}

export function startKafkaDoor(parts: DoorParts, onFatal: (error: unknown) => void): KafkaDoor {
  const { handoffService, agentTopics, registry } = parts;
  const { bus } = handoffService;
  const { log, runtime, installation } = bus;
  const subjects = registry && new Subjects(registry, runtime, agentTopics.faults, 'agent-command');
  const stop = new AbortController();
  const largeRecords = new FairQueue(runtime, Infinity, MAX_HANDOFF_BYTES, REST_SHARE);
  let origins: Origin[] = [];
  let prepared = false;
  const slotSignals = new Set<WakeSignal>();

  /** Resolves with whether all is well. A topic with a wrong setting is still read, which loses the least. */
  const prepare = async (policy: Policy): Promise<boolean> => {
    const topics = [undefined, ...Object.keys(policy.agents)].map((agent) => ({
      topic: agent === undefined ? TOPIC.requests : TOPIC.requestsOf(agent),
      agent,
    }));
    await Promise.all([requireTopics(log, [deadLettersTopic()]), agentTopics.open()]);
    const states = await log.ensureTopics(topics.map(({ topic }) => requestsTopic(topic, installation.partitions)));
    origins = topics.flatMap((topic, index) =>
      Array.from({ length: states[index]?.partitions ?? 0 }, (_, partition) => ({ ...topic, partition })),
    );
    slotSignals.forEach((wakeSignal) => wakeSignal.wake());
    const others = await Promise.all([agentTopics.prepareAll(policy), subjects?.register(topics) ?? true]);
    topics.forEach((topic, index) => agentTopics.faults.note('topic', topic, states[index]?.fault));
    prepared = true;
    return !others.includes(false) && states.every(({ fault }) => fault === undefined);
  };
  const preparing = keepPrepared(bus, stop.signal, prepare).catch((error: unknown) =>
    stop.signal.aborted ? undefined : onFatal(error),
  );

  // Gateways share slots, one for each partition of `commands`. A slot takes its part of every requests topic.
  const serve = async (slot: number, held: AbortSignal): Promise<void> => {
    const wakeSignal = new WakeSignal(runtime);
    const serving = new Map<string, { controller: AbortController; done: Promise<void> }>();
    slotSignals.add(wakeSignal);
    held.addEventListener('abort', wakeSignal.wake);
    for (;;) {
      const own = held.aborted ? [] : origins.filter(({ partition }) => partition % installation.partitions === slot);
      const wanted = new Map(own.map((origin) => [`${origin.topic}/${origin.partition}`, origin]));
      const leaving = [...serving].filter(([key]) => !wanted.has(key));
      await Promise.all(leaving.map(([key, { controller, done }]) => (serving.delete(key), controller.abort(), done)));
      for (const [key, origin] of wanted) {
        if (serving.has(key)) continue;
        const controller = new AbortController();
        const failed = (error: unknown): void => (controller.signal.aborted ? undefined : onFatal(error));
        serving.set(key, {
          controller,
          done: servePartition(parts, origin, largeRecords, controller.signal).catch(failed),
        });
      }
      if (held.aborted && serving.size === 0) return void slotSignals.delete(wakeSignal);
      await wakeSignal.wait(REFRESH_MS);
    }
  };
  const assignment = serveAssignedPartitions(log, runtime, { group: 'gateway', topic: TOPIC.commands, serve, onFatal });

  return {
    async ready() {
      if (!prepared || !assignment.held())
        throw new PassdownError('unavailable', 'The Kafka door is preparing its topics');
    },
    async close() {
      stop.abort();
      await Promise.all([preparing, assignment.close()]);
    },
  };
}
