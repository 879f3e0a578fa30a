import { stripAddresses } from '../../core/policy/addresses.ts';
import type { PolicyFile } from '../../schemas/policy.ts';
import { observeRouter } from '../../services/router/metrics.ts';
import { startRouter } from '../../services/router/router.ts';
import type { Host } from './host.ts';

export function wireRouter(
  { bus, cluster, metrics, secret, own, readyWhen, onFatal }: Host,
  policy: PolicyFile | undefined,
): void {
  const router = startRouter(bus, {
    agentTopics: cluster?.agentTopics,
    startPolicy: policy && stripAddresses(policy, secret),
    observer: observeRouter(metrics, bus.runtime),
    onFatal,
  });
  readyWhen(own(router).ready);
}
