import type { Bus } from '../../bus/bus.ts';
import { persist } from '../../bus/runtime.ts';
import { sha256 } from '../../core/canonical.ts';
import type { Attempt } from '../../core/contacts/state.ts';
import { serviceActor } from '../../core/intake/intake.ts';
import { currentHop, type HandoffState } from '../../core/state.ts';
import { viewFor } from '../../core/view.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { Channel } from '../../schemas/primitives.ts';
import type { Delivery, Message, Sender } from './channels/channel.ts';

export interface Reach {
  bus: Bus;
  policy(): Promise<Policy>;
  senders: Partial<Record<Channel, Sender>>;
  addressOf(digest: string): string | undefined;
}

/** Built from the person's own view, so that a channel can never carry more than they may see. */
async function messageFor(
  { bus, policy }: Reach,
  handoff: HandoffState,
  index: number,
  human: string,
): Promise<Message | undefined> {
  const view = viewFor(handoff, { kind: 'human', id: human }, await policy(), await bus.payloads.of(handoff));
  if (!view) return undefined;
  const { request_id, title, question, action, hops, expires_at, step_deadline = expires_at } = view;
  const told = hops.findLast(
    (hop, at) => hop.context?.summary && 'command_offset' in (handoff.hops[at]?.context ?? {}),
  );
  return {
    id: `msg_${request_id.slice(4)}_${index}`,
    request_id,
    human,
    title,
    summary: told?.context?.summary,
    question,
    action_name: action?.name,
    supervised: currentHop(handoff).hop.transfer_mode === 'supervised',
    answer_by: step_deadline < expires_at ? step_deadline : expires_at,
  };
}

/** Asks for the attempt, sends only if this very token was granted, and reports. Rejects if it was not granted. */
export async function makeAttempt(
  reach: Reach,
  handoff: HandoffState,
  [attempt, wanted]: [number, Attempt],
  signal: AbortSignal,
): Promise<Delivery> {
  const { bus, senders } = reach;
  const { runtime } = bus;
  const message = await messageFor(reach, handoff, attempt, wanted.human);
  const about = { actor: serviceActor('notifier'), request_id: handoff.request_id };
  // The token lives only in this call. After a crash nobody holds it, so nobody can act on the grant again.
  const token_hash = sha256(runtime.random());
  const request = bus.seal({ type: 'attempt.request', ...about, body: { attempt, token_hash } });
  await persist(runtime, 'ask for an attempt', signal, () => bus.submit(request, signal));

  const [sender, address] = [senders[wanted.channel], reach.addressOf(wanted.digest ?? '')];
  const delivery: Delivery =
    message && sender && address
      ? await sender.send(address, message, signal)
      : { outcome: 'unusable', detail: !message ? 'not_allowed' : sender ? 'address_unknown' : 'channel_not_set_up' };
  const report = bus.seal({ type: 'attempt.report', ...about, body: { attempt, token_hash, ...delivery } });
  await persist(runtime, 'report an attempt', signal, () => bus.submit(report, signal));
  return delivery;
}
