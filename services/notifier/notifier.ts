import { setMaxListeners } from 'node:events';
import type { Closable } from '../../bus/ports.ts';
import { Bell, causeOf, sleep } from '../../bus/runtime.ts';
import { serveShares } from '../../bus/shares.ts';
import { TOPIC } from '../../bus/topics.ts';
import { laneOf, readLane, type Lane } from '../../core/contacts/lanes.ts';
import { INDEX } from '../../core/marks.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { Channel } from '../../schemas/primitives.ts';
import { makeAttempt, type Reach } from './attempt.ts';
import { pollCall, withdraw } from './follow-up.ts';
import { sendNote } from './notes.ts';

const CHECK_EVERY_MS = 2000;
const LANE_WIDTH = 32;
const PAGE = 2 * LANE_WIDTH;
/** After work that changed nothing, so that it is not tried again in a tight loop. */
const PAUSE_MS = 250;
const SHUTDOWN_GRACE_MS = 5000;

/** Finds its work in the store's index. It keeps no state of its own: the router's grant prevents doubles. */
export function startNotifier(reach: Reach, onFatal: (error: unknown) => void): Closable {
  const { log, runtime, rows, notices } = reach.bus;
  const lanes = new Map<Lane, Map<string, Promise<void>>>();
  const bells = new Set<Bell>();
  const [stopping, abandon] = [new AbortController(), new AbortController()];
  setMaxListeners(0, stopping.signal, abandon.signal);

  const isFull = (lane: Lane): boolean =>
    (lanes.get(lane)?.size ?? 0) >= (reach.senders[lane as Channel]?.concurrency ?? LANE_WIDTH);

  const start = (lane: Lane, key: string, about: object, work: () => Promise<object | void>): void => {
    const running = lanes.get(lane) ?? new Map<string, Promise<void>>();
    lanes.set(lane, running);
    if (running.has(key) || isFull(lane)) return;
    const run = async (): Promise<void> => {
      try {
        const result = await work();
        if (result) runtime.logger.info({ ...about, ...result }, 'contact attempt');
        if (result && 'until' in result && result.until) await sleep(runtime, PAUSE_MS, stopping.signal);
      } catch (error) {
        const expected = error instanceof PassdownError || stopping.signal.aborted;
        runtime.logger[expected ? 'debug' : 'warn']({ ...about, lane, ...causeOf(error) }, 'contact work not done');
        await sleep(runtime, PAUSE_MS, stopping.signal);
      }
      running.delete(key);
      bells.forEach((bell) => bell.ring());
    };
    running.set(key, run());
  };

  const startNotes = async (humans: string[]): Promise<void> => {
    for (const [at, person] of (await rows.many(0, 'person', humans)).entries()) {
      for (const channel of Channel.options) {
        const { note, digest = '' } = person?.channels[channel] ?? {};
        if (note?.status !== 'wanted') continue;
        const name = { human: humans[at] as string, channel, note: note.id };
        const about = { channel, purpose: note.purpose };
        start('note', note.id, about, () => sendNote(reach, { name, digest, note }, abandon.signal));
      }
    }
  };

  const startErrands = async (partition: number, lane: Lane, ids: string[]): Promise<void> => {
    for (const handoff of await rows.many(partition, 'handoff', ids)) {
      handoff?.attempts.forEach((attempt, index) => {
        if (laneOf(handoff, attempt) !== lane) return;
        const { request_id } = handoff;
        const errand = { handoff, index, attempt };
        start(lane, `${request_id}/${index}`, { request_id, channel: attempt.channel }, () => {
          if (lane === 'poll') return pollCall(reach, errand, stopping.signal);
          return (lane === 'close' ? withdraw : makeAttempt)(reach, errand, abandon.signal);
        });
      });
    }
  };

  /** Takes the oldest page of each lane, so that a slow channel holds up no other. */
  const startWork = async (partition: number): Promise<void> => {
    for (let from: string | undefined; ;) {
      const marks = await rows.marks(partition, INDEX.notify, { limit: PAGE, from });
      if (!marks[0]) return;
      const lane = readLane(marks[0].time);
      const ids = marks.filter(({ time }) => readLane(time) === lane).map(({ id }) => id);
      if (!isFull(lane)) await (lane === 'note' ? startNotes(ids) : startErrands(partition, lane, ids));
      if (ids.length === marks.length && marks.length < PAGE) return;
      from = `${lane}_~`;
    }
  };

  const serve = async (partition: number, held: AbortSignal): Promise<void> => {
    const bell = new Bell(runtime);
    const stopListening = notices.on(`index/${INDEX.notify}`, bell.ring);
    bells.add(bell);
    held.addEventListener('abort', bell.ring);
    for (; !held.aborted; await bell.wait(CHECK_EVERY_MS)) {
      await startWork(partition).catch((error: unknown) =>
        runtime.logger.debug(causeOf(error), 'cannot look for attempts'),
      );
    }
    bells.delete(bell);
    stopListening();
  };
  const shares = serveShares(log, runtime, { group: 'notifier', topic: TOPIC.commands, serve, onFatal });

  return {
    async close() {
      await shares.close();
      stopping.abort();
      const cancel = runtime.setTimer(SHUTDOWN_GRACE_MS, () => abandon.abort());
      await Promise.all([...lanes.values()].flatMap((running) => [...running.values()]));
      cancel();
    },
  };
}
