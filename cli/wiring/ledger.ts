import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { badSetting } from '../../sdk/kafka/settings.ts';
import { startLedger } from '../../services/ledger/ledger.ts';
import { observeLedger } from '../../services/ledger/metrics.ts';
import { ledgerPlugin } from '../../services/ledger/routes.ts';
import type { Host } from './host.ts';
import { keptSecret } from './secrets.ts';

export async function wireLedger({ app, bus, data, env, metrics, own, onFatal }: Host): Promise<void> {
  const key = keptSecret(data, 'ledger.key', env.PASSDOWN_LEDGER_KEY, () => randomBytes(32).toString('hex'));
  if (!/^[0-9a-f]{64}$/i.test(key))
    throw badSetting('PASSDOWN_LEDGER_KEY', '(or the file ledger.key) must hold 64 hex digits');
  const ledger = own(await startLedger(bus, { folder: join(data, 'ledger'), seed: Buffer.from(key, 'hex'), onFatal }));
  observeLedger(metrics, ledger, bus.log);
  await app.register(ledgerPlugin, { ledger });
}
