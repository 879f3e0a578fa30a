import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { TOPIC } from '../bus/log/topics.ts';
import { Fatal, retryForever } from '../bus/runtime.ts';
import { parseLedgerKeys } from '../core/proofs/keyring.ts';
import { ledgerContentsPlugin } from '../services/ledger/content-routes.ts';
import { startLedger } from '../services/ledger/ledger.ts';
import { observeLedger } from '../services/ledger/metrics.ts';
import { ledgerPlugin } from '../services/ledger/routes.ts';
import type { Host } from './host.ts';
import { hasSecret, keptSecret } from './secrets.ts';

/** A published checkpoint shows that the installation has had a key, which auditors now hold. */
async function requireNoLostKey({ bus, data, env, signal }: Host): Promise<void> {
  const hasKey = (): boolean => hasSecret(data, 'ledger.key', env.PASSDOWN_LEDGER_KEY);
  if (hasKey()) return;
  const published = await retryForever(bus.runtime, 'read the checkpoints', signal, () =>
    bus.log.end(TOPIC.checkpoints, 0),
  );
  // A replica on the same folder may have made the key meanwhile.
  if (published === 0 || hasKey()) return;
  throw new Fatal(
    `The ledger's key is missing: checkpoints have been signed, but there is no ${join(data, 'ledger.key')} and no ` +
      'PASSDOWN_LEDGER_KEY. Restore one of them. If the key is lost for good, write a new one to that file ' +
      '(`openssl rand -hex 32`), and give auditors the new `passdown ledger key`',
  );
}

export async function wireLedger(host: Host, { hasGateway }: { hasGateway: boolean }): Promise<void> {
  const { app, bus, data, env, metrics, own, onFatal } = host;
  await requireNoLostKey(host);
  const given = env.PASSDOWN_LEDGER_KEY;
  const text = keptSecret(data, 'ledger.key', given, () => randomBytes(32).toString('hex'));
  const keys = parseLedgerKeys(text, given ? 'PASSDOWN_LEDGER_KEY' : join(data, 'ledger.key'));
  const ledger = own(await startLedger(bus, { folder: join(data, 'ledger'), keys, onFatal }));
  observeLedger(metrics, ledger, bus.log);
  await app.register(ledgerPlugin, { ledger });
  if (!hasGateway) await app.register(ledgerContentsPlugin, { bus });
}
