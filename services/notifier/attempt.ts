// One attempt: clear it, ask for the grant, send, and report.
import type { Bus } from '../../bus/bus.ts';
import { storedPolicy } from '../../bus/directory.ts';
import { persist } from '../../bus/runtime.ts';
import { sha256 } from '../../core/canonical.ts';
import { barOf, NOBODY } from '../../core/contacts/person.ts';
import { quietUntil } from '../../core/contacts/quiet-hours.ts';
import type { Clearance } from '../../core/contacts/quota.ts';
import { needsConsent, type Attempt } from '../../core/contacts/state.ts';
import { serviceActor, type ServiceCommand } from '../../core/intake/intake.ts';
import { humanOf } from '../../core/policy/lookup.ts';
import { timeAt } from '../../core/time.ts';
import type { CommandType, Reply } from '../../schemas/commands.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { Channel } from '../../schemas/primitives.ts';
import { OPTED_OUT, type Delivery, type Sender } from './channels/channel.ts';
import { messageFor, type Errand } from './message.ts';

export interface Reach {
  bus: Bus;
  policy(): Promise<Policy>;
  senders: Partial<Record<Channel, Sender>>;
  addressOf(digest: string): Promise<string | undefined>;
  /** The verification code of a note. Without it, no code or test message is sent. */
  codeOf?(note: string): string;
}

/** Submits one command of the notifier's until it is decided. Rejects with its refusal. */
export function tellRouter<T extends CommandType>(
  bus: Bus,
  signal: AbortSignal,
  draft: Omit<ServiceCommand<T>, 'actor'>,
): Promise<Reply> {
  const sealed = bus.seal({ ...draft, actor: serviceActor('notifier') });
  return persist(bus.runtime, `submit ${draft.type}`, signal, () => bus.submit(sealed, signal));
}

/** Why this person must not be sent anything on this channel now, and until when if that will pass. */
export async function holdOf({ bus, policy }: Reach, attempt: Attempt): Promise<Clearance | undefined> {
  const current = await policy();
  const detail = barOf(current, (await bus.rows.one(0, 'person', attempt.human)) ?? NOBODY, attempt);
  if (detail) return { detail };
  const until = needsConsent(attempt.channel) && quietUntil(humanOf(current, attempt.human) ?? {}, bus.runtime.now());
  return until ? { detail: 'quiet_hours', until: timeAt(until) } : undefined;
}

async function clear(reach: Reach, { handoff, index, attempt }: Errand, signal: AbortSignal): Promise<Clearance> {
  const { human, channel, digest = '' } = attempt;
  const hold = await holdOf(reach, attempt);
  if (hold || !needsConsent(channel)) return hold ?? {};
  const body = { human, channel, digest, request_id: handoff.request_id, attempt: index };
  return (await tellRouter(reach.bus, signal, { type: 'contact.reserve', body })).data as Clearance;
}

/** Sends only if this very token was granted. Rejects if the attempt was somebody else's, or is not wanted any more. */
export async function makeAttempt(reach: Reach, errand: Errand, signal: AbortSignal): Promise<Delivery | Clearance> {
  const { bus } = reach;
  const { request_id } = errand.handoff;
  const { human, channel, digest = '' } = errand.attempt;
  const attempt = errand.index;
  const skip = async (detail: string, until?: string): Promise<Clearance> => {
    await tellRouter(bus, signal, { type: 'attempt.skip', request_id, body: { attempt, detail, until } });
    return { detail, until };
  };

  const sender = reach.senders[channel];
  if (!sender) return skip('channel_not_set_up');
  const address = await reach.addressOf(digest);
  if (!address) return skip('address_unknown');
  // Neither a skip nor a send can be taken back, so neither rests on a remembered policy.
  const { policy } = await storedPolicy(bus, 0);
  const current = { ...reach, policy: (): Promise<Policy> => Promise.resolve(policy) };
  const message = await messageFor(current, errand);
  if (!message) return skip('not_allowed');
  const { detail, until, reply_code } = await clear(current, errand, signal);
  if (detail) return skip(detail, until);

  // The token lives only in this call. After a crash nobody holds it, so nobody can act on the grant again.
  const token_hash = sha256(bus.runtime.random());
  await tellRouter(bus, signal, { type: 'attempt.request', request_id, body: { attempt, token_hash } });
  const delivery = await sender.send(address, { ...message, reply_code }, signal);
  if (delivery.detail === OPTED_OUT)
    await tellRouter(bus, signal, { type: 'contact.revoke', body: { human, channel } });
  await tellRouter(bus, signal, { type: 'attempt.report', request_id, body: { attempt, token_hash, ...delivery } });
  return { outcome: delivery.outcome, detail: delivery.detail };
}
