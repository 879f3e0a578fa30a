import { existsSync } from 'node:fs';
import { causeOf } from '../../bus/runtime.ts';
import { paceCollections } from '../../server/heap.ts';
import { createLogger } from '../../server/logger.ts';
import { SERVICES, startServer, type ServiceName } from '../../server/server.ts';
import { printError, UsageError } from '../output.ts';

const DEFAULT_POLICY = 'passdown.yaml';
const SHUTDOWN_TIMEOUT_MS = 20_000;

interface Options {
  policy?: string;
  data: string;
  port: string;
  host: string;
  only?: string;
}

function servicesOf(only: string | undefined): ServiceName[] {
  const names = only?.split(',').map((name) => name.trim()) ?? [...SERVICES];
  const unknown = names.find((name) => !(SERVICES as readonly string[]).includes(name));
  if (unknown !== undefined) throw new UsageError(`--only takes some of ${SERVICES.join(',')}, and not "${unknown}"`);
  return names as ServiceName[];
}

export async function serve({ policy, data, port, host, only }: Options): Promise<void> {
  const services = servicesOf(only);
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65_535) throw new UsageError('--port must be from 0 to 65535');
  const policyFile = policy ?? (existsSync(DEFAULT_POLICY) ? DEFAULT_POLICY : undefined);
  if (!policyFile && services.includes('router')) {
    throw new UsageError(`There is no ${DEFAULT_POLICY} here. Give --policy FILE, or write one with \`passdown init\``);
  }
  paceCollections();
  const logger = createLogger(process.env);
  const stop = new AbortController();
  let failure: unknown;
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  // Started by the demo or a test, it ends with its parent.
  process.once('disconnect', () => stop.abort()).channel?.unref();
  const stopped = new Promise((resolve) => stop.signal.addEventListener('abort', resolve));
  const onFatal = (error: unknown): void => {
    if (!failure) logger.error(causeOf(error), 'stopping');
    failure ??= error;
    stop.abort();
  };
  const options = {
    services,
    policyFile,
    data,
    port: Number(port),
    host,
    env: process.env,
    logger,
    signal: stop.signal,
    vaultThread: true,
    onFatal,
  };
  const server = await startServer(options).catch((error: unknown) =>
    stop.signal.aborted ? undefined : onFatal(error),
  );
  if (server) process.send?.({ url: server.url });
  await stopped;
  // Nothing acknowledged depends on a clean stop.
  setTimeout(() => {
    if (failure) printError(failure, false);
    process.exit(1);
  }, SHUTDOWN_TIMEOUT_MS).unref();
  await server?.close();
  if (failure) throw failure;
  logger.info({}, 'stopped');
}
