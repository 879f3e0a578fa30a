import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { AddressBook } from '../../core/policy/addresses.ts';
import type { Policy } from '../../schemas/policy.ts';
import { badSetting } from '../../sdk/kafka/settings.ts';
import { Addresses } from '../../services/notifier/addresses.ts';
import { WebhookSender } from '../../services/notifier/channels/webhook.ts';
import { startNotifier } from '../../services/notifier/notifier.ts';
import type { Host } from './host.ts';
import { keptSecret } from './secrets.ts';

/** Returns the function by which a gateway in this process hands over the addresses of an applied policy. */
export async function wireNotifier({
  bus,
  directory,
  data,
  env,
  secret,
  policyFile,
  own,
  onFatal,
}: Host): Promise<(book: AddressBook) => void> {
  const make = (): string => `whsec_${randomBytes(32).toString('base64')}`;
  const webhookSecret = keptSecret(data, 'webhook-secret', env.PASSDOWN_WEBHOOK_SECRET, make);
  if (!/^(whsec_)?[A-Za-z0-9+/]{32,}=*$/.test(webhookSecret)) {
    throw badSetting('PASSDOWN_WEBHOOK_SECRET', 'must be whsec_ and the base64 of at least 24 bytes');
  }
  const { addressOf, keep } = new Addresses({ secret, policyFile, keptFile: join(data, 'addresses.json') });
  const policy = async (): Promise<Policy> => (await directory.policy()).policy;
  own(
    startNotifier(
      { bus, policy, addressOf, senders: { webhook: new WebhookSender(webhookSecret, bus.runtime) } },
      onFatal,
    ),
  );
  return keep;
}
