// What may follow a send: asking how a call stands, and telling a channel that its step is over.
import { sleep } from '../../bus/runtime.ts';
import { advances } from '../../core/contacts/progress.ts';
import { isCall } from '../../core/contacts/state.ts';
import { holdOf, tellRouter, type Reach } from './attempt.ts';
import { messageIdOf } from './ids.ts';
import { endingText, type Errand } from './message.ts';

const POLL_EVERY_MS = 10_000;

export async function pollCall({ bus, senders }: Reach, { handoff, index }: Errand, stop: AbortSignal): Promise<void> {
  await sleep(bus.runtime, POLL_EVERY_MS, stop);
  stop.throwIfAborted();
  const { request_id } = handoff;
  const { channel, status, ref, token_hash, due_at } = (await bus.rows.handoff(request_id))?.attempts[index] ?? {};
  if (!channel || !status || !ref || !token_hash || !due_at) return;
  const delivery = await senders[channel]?.poll?.(ref);
  if (!delivery || !advances(channel, status, delivery.outcome)) return;
  const body = { attempt: index, token_hash, ...delivery };
  await tellRouter(bus, stop, { type: 'attempt.report', request_id, body });
}

/** At most once, and as best it can: a late answer is refused whether or not this gets through. */
export async function withdraw(reach: Reach, { handoff, index, attempt }: Errand, signal: AbortSignal): Promise<void> {
  const { request_id, title, ending, status } = handoff;
  const { human, channel, ref, digest = '' } = attempt;
  // Hanging up and editing disturb nobody. A second message needs the same leave as the first.
  const held = !isCall(channel) && channel !== 'slack' && (await holdOf(reach, attempt));
  await tellRouter(reach.bus, signal, { type: 'attempt.close', request_id, body: { attempt: index } });
  const address = await reach.addressOf(digest);
  if (held || !address) return;
  const about = { id: messageIdOf(request_id, index), request_id, human, title, ref };
  const closing = { ...about, status: ending ? status : 'moved_on', text: endingText(handoff) };
  await reach.senders[channel]?.withdraw?.(address, closing, signal);
}
