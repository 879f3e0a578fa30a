import type { Closable } from '../../bus/ports.ts';
import { Bell, causeOf, sleep } from '../../bus/runtime.ts';
import { serveShares } from '../../bus/shares.ts';
import { TOPIC } from '../../bus/topics.ts';
import { liveAttempts } from '../../core/contacts/state.ts';
import { INDEX } from '../../core/marks.ts';
import { makeAttempt, type Reach } from './attempt.ts';

const CHECK_EVERY_MS = 2000;
const MAX_IN_FLIGHT = 32;
const SHUTDOWN_GRACE_MS = 5000;

/** Finds wanted attempts in the store's index. It keeps no state of its own: the router's grant prevents doubles. */
export function startNotifier(reach: Reach, onFatal: (error: unknown) => void): Closable {
  const { log, runtime, rows, notices } = reach.bus;
  const inFlight = new Map<string, Promise<void>>();
  const bells = new Set<Bell>();
  const abandon = new AbortController();

  const startWanted = async (partition: number): Promise<void> => {
    const marks = await rows.marks(partition, INDEX.notify, { limit: 2 * MAX_IN_FLIGHT, reverse: true });
    for (const handoff of marks.length > 0
      ? await rows.many(
          partition,
          'handoff',
          marks.map(({ id }) => id),
        )
      : []) {
      if (!handoff) continue;
      const { request_id } = handoff;
      for (const entry of liveAttempts(handoff)) {
        const [index, { status, channel }] = entry;
        const key = `${request_id}/${index}`;
        if (status !== 'wanted' || inFlight.has(key) || inFlight.size >= MAX_IN_FLIGHT) continue;
        const task = makeAttempt(reach, handoff, entry, abandon.signal).then(
          (delivery) => runtime.logger.info({ request_id, channel, ...delivery }, 'contact attempt ended'),
          (error: unknown) => {
            runtime.logger.debug({ request_id, channel, ...causeOf(error) }, 'contact attempt not made');
            return sleep(runtime, 250, abandon.signal);
          },
        );
        inFlight.set(
          key,
          task.finally(() => (inFlight.delete(key), bells.forEach((bell) => bell.ring()))),
        );
      }
    }
  };

  const serve = async (partition: number, held: AbortSignal): Promise<void> => {
    const bell = new Bell(runtime);
    const stopListening = notices.on(`index/${INDEX.notify}`, bell.ring);
    bells.add(bell);
    held.addEventListener('abort', bell.ring);
    for (; !held.aborted; await bell.wait(CHECK_EVERY_MS)) {
      await startWanted(partition).catch((error: unknown) =>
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
      const cancel = runtime.setTimer(SHUTDOWN_GRACE_MS, () => abandon.abort());
      await Promise.all(inFlight.values());
      cancel();
    },
  };
}
