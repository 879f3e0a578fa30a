import { RULES_VERSION } from '../core/engine/versions.ts';
import { stripAddresses } from '../core/policy/addresses.ts';
import type { PolicyFile } from '../schemas/policy.ts';
import { observeAutonomy } from '../services/router/autonomy-metrics.ts';
import { observeBacklog } from '../services/router/backlog.ts';
import { observeRouter } from '../services/router/metrics.ts';
import { startRouter } from '../services/router/router.ts';
import { withTracing } from '../services/router/tracing.ts';
import type { Host } from './host.ts';
import { StartFile } from './start-file.ts';

export function wireRouter(
  { bus, cluster, arrival, metrics, secret, policyFile, own, readyWhen, warnWhen, onFatal }: Host,
  policy: PolicyFile | undefined,
): void {
  observeBacklog(metrics, bus);
  observeAutonomy(metrics, bus);
  const startFile = new StartFile(bus, policyFile);
  warnWhen(startFile.warnings);
  // No older process has ever run on a cluster that this release filled.
  const noOlderProcess = !cluster || arrival?.rules_version === RULES_VERSION;
  const router = startRouter(bus, {
    agentTopics: cluster?.agentTopics,
    startPolicy: policy && stripAddresses(policy, secret),
    isNewPolicy: startFile.isNew,
    movedAt: arrival?.events_end,
    upgradeAtStart: noOlderProcess && (bus.installation.rules_version ?? 1) < RULES_VERSION,
    observer: withTracing(observeRouter(metrics, bus.runtime), bus),
    onFatal,
  });
  readyWhen(own(router).ready);
}
