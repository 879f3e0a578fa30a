import type { Bus } from '../../../bus/bus.ts';
import { WakeSignal } from '../../../bus/runtime.ts';
import { keyOf } from '../../../core/engine/state.ts';
import type { Reply } from '../../../schemas/commands.ts';

const TIMEOUT_MS = 10_000;
/** A notice may be lost. */
const POLL_MS = 500;

/** The reply to a command that is about to be logged. Undefined if no decision comes in time. */
export async function replyInTime(
  { runtime, notices, rows }: Bus,
  partition: number,
  id: string,
): Promise<Reply | undefined> {
  const wakeSignal = new WakeSignal(runtime);
  const until = runtime.monotonic() + TIMEOUT_MS;
  let reply: Reply | undefined;
  const stop = notices.on(keyOf('reply', id), (_key, given) => ((reply = given), wakeSignal.wake()));
  while (!(await wakeSignal.wait(POLL_MS)) && runtime.monotonic() < until) {
    const stored = await rows.one(partition, 'reply', id).catch(() => undefined);
    // A stored refusal may be that of an earlier try, which the router decides afresh.
    if (stored && !stored.reply.error) reply ??= stored.reply;
    if (reply) break;
  }
  stop();
  return reply;
}
