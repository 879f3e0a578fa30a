// Starts some of the services in this process, behind one HTTP port.
import { collectDefaultMetrics, Registry } from 'prom-client';
import type { Bus } from '../bus/bus.ts';
import type { Closable } from '../bus/ports.ts';
import { realRuntime, sleep, type Logger } from '../bus/runtime.ts';
import type { Environment } from '../bus/settings.ts';
import { watchForNewerRules } from '../bus/upgrade.ts';
import { parsePolicy } from '../core/policy/parse.ts';
import { handoffLimitOf } from '../schemas/limits.ts';
import { Authenticator } from '../services/http/authenticator.ts';
import { openBackend, type BackendOptions } from './backend.ts';
import { BodyReader } from './bodies.ts';
import { watchClock } from './clock-watch.ts';
import type { Host } from './host.ts';
import { createHttpServer } from './http.ts';
import { inboxSettingsOf } from './inbox.ts';
import { checkedSecret, prepareSecret, watchSecret } from './secret-check.ts';
import { watchTopics } from './topic-watch.ts';
import { readUserFile } from './user-files.ts';
import { missingVaultUrl } from './vault.ts';

export const SERVICES = ['router', 'ledger', 'notifier', 'gateway'] as const;
export type ServiceName = (typeof SERVICES)[number];

/** A quick start opens its port only when ready. A long rebuild opens it sooner, and /readyz tells. */
const QUICK_START_MS = 2000;

export interface ServerOptions {
  services: readonly ServiceName[];
  policyFile?: string;
  data: string;
  port: number;
  host: string;
  env: Environment;
  logger?: Logger;
  /** The wall clock. Only `passdown/testing` gives one: no flag, setting or route leads here. */
  now?(): number;
  /** Gives up a start that is waiting for Kafka or Redis. */
  signal?: AbortSignal;
  vaultThread?: BackendOptions['vaultThread'];
  /** A service has stopped for good. The caller should close the server. */
  onFatal(error: unknown): void;
}

export interface Server extends Closable {
  url: string;
}

async function wire(
  host: Host,
  { services }: ServerOptions,
  policy: ReturnType<typeof parsePolicy> | undefined,
): Promise<void> {
  const has = (name: ServiceName): boolean => services.includes(name);
  if (has('router')) (await import('./router.ts')).wireRouter(host, policy);
  if (has('ledger')) await (await import('./ledger.ts')).wireLedger(host, { hasGateway: has('gateway') });
  const keepAddresses = has('notifier') ? await (await import('./notifier.ts')).wireNotifier(host) : undefined;
  if (has('gateway'))
    await (await import('./gateway.ts')).wireGateway(host, { hasLedger: has('ledger'), keepAddresses });
}

export async function startServer(options: ServerOptions): Promise<Server & { bus: Bus }> {
  const { services, policyFile, data, env, onFatal, signal = new AbortController().signal } = options;
  const policy = policyFile === undefined ? undefined : parsePolicy(readUserFile(policyFile), policyFile);
  // The gateway is wired last. By then a notifier may have begun a call, which a refused start would cut off.
  if (services.includes('gateway')) inboxSettingsOf(env);
  prepareSecret(data, env);
  const runtime = { ...realRuntime(options.logger), ...(options.now && { now: options.now }) };
  const parts: Closable[] = [];
  const own = <T extends Closable>(part: T): T => (parts.unshift(part), part);
  // The port closes first, so that requests in flight still find a router.
  const close = async (): Promise<void> => {
    for (const part of parts.splice(0)) await part.close();
  };
  try {
    const backend = await openBackend({ data, env, runtime, signal, own, onFatal, vaultThread: options.vaultThread });
    if (!backend.vault) {
      const inForce = await backend.bus.inForce.storedPolicy().catch(() => undefined);
      if ((policy ?? inForce?.policy)?.vault) throw missingVaultUrl();
    }
    const secret = await checkedSecret(backend.bus, {
      data,
      env,
      policy,
      decides: services.includes('router'),
      signal,
    });
    own(watchSecret(backend.bus, { data, env, secret }, onFatal));
    own(watchForNewerRules(backend.bus, onFatal));
    const authenticator = new Authenticator(backend.bus, secret);
    const metrics = new Registry();
    collectDefaultMetrics({ register: metrics, eventLoopMonitoringPrecision: 1000 });
    const checks: (() => Promise<unknown>)[] = [() => backend.bus.inForce.requirePolicyEverywhere(1)];
    const ready = async (): Promise<void> => {
      // A server that is away comes first, because it is why the services are not ready.
      backend.requireServers?.();
      for (const check of checks.toReversed()) await check();
    };
    const watches: (() => string[])[] = [own(watchClock(backend.bus, metrics)).warnings];
    const warnings = (): string[] => watches.flatMap((watch) => watch());
    const warnWhen = (watch: () => string[]): void => void watches.push(watch);
    if (backend.vaultWarnings) warnWhen(backend.vaultWarnings);
    if (backend.cluster) warnWhen(watchTopics(backend.cluster.agentTopics.faults, metrics));
    const maxBodyBytes = handoffLimitOf(backend.bus.installation);
    const bodies = new BodyReader(runtime, backend.bus.budgets.intake, maxBodyBytes);
    const app = createHttpServer({ authenticator, bodies, logger: runtime.logger, metrics, ready, warnings });
    const readyWhen = (check: () => Promise<unknown>): void => void checks.push(check);
    await wire(
      {
        ...backend,
        app,
        authenticator,
        metrics,
        env,
        data,
        secret,
        policyFile,
        signal,
        own,
        readyWhen,
        warnWhen,
        onFatal,
      },
      options,
      policy,
    );

    const until = runtime.monotonic() + QUICK_START_MS;
    while (runtime.monotonic() < until && !signal.aborted && (await ready().catch(() => 'not yet')))
      await sleep(runtime, 10);
    signal.throwIfAborted();
    own({ close: async () => void (await app.close()) });
    const url = await app.listen({ port: options.port, host: options.host }).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'EADDRINUSE' ? new Error(`Port ${options.port} is in use; give another with --port`) : error;
    });
    const { id, partitions } = backend.bus.installation;
    runtime.logger.info(
      {
        url,
        services,
        mode: backend.cluster ? 'cluster' : 'embedded',
        installation: id,
        partitions,
        max_handoff_bytes: maxBodyBytes,
      },
      'listening',
    );
    return { url, close, bus: backend.bus };
  } catch (error) {
    await close();
    throw error;
  }
}
