// The HTTP server that every process has: tokens, bodies, problems, health and metrics. Services add their plugins.
import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import { fastify, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import { Histogram, type Registry } from 'prom-client';
import { causeOf, type Logger } from '../bus/runtime.ts';
import { isRequestId } from '../core/handoffs/ids.ts';
import { PassdownError } from '../schemas/errors.ts';
import type { Authenticator } from '../services/http/authenticator.ts';
import '../services/http/routes.ts';
import type { BodyReader } from './bodies.ts';

const OPEN = { config: { callers: 'anyone' } } as const;

export interface HttpOptions {
  authenticator: Authenticator;
  bodies: BodyReader;
  logger: Logger;
  metrics: Registry;
  /** Rejects with the reason while the process should get no traffic. */
  ready(): Promise<unknown>;
  /** What is amiss, though the process can serve. */
  warnings(): string[];
}

function sendProblem(reply: FastifyReply, error: PassdownError): FastifyReply {
  const { status, retryable, extras } = error;
  if (retryable) reply.header('retry-after', Math.ceil(extras.retry_after_seconds ?? 1));
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  const problem = {
    type: 'about:blank',
    title: STATUS_CODES[status],
    status,
    detail: error.message,
    ...error.toJSON(),
  };
  return reply.code(status).type('application/problem+json').send(JSON.stringify(problem));
}

function handoffIdOf({ handoffId, params }: FastifyRequest): string | undefined {
  const { id = '' } = (params ?? {}) as { id?: string };
  return handoffId ?? (isRequestId(id) ? id : undefined);
}

/** Node ends idle connections at a close, but waits for one that has sent nothing yet, such as a browser's spare. */
function dropUnusedConnectionsAtClose(app: FastifyInstance): void {
  const sockets = new Set<Socket>();
  app.server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  app.addHook('preClose', async () => {
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
    app.server.on('connection', (socket) => socket.destroy());
  });
}

export function createHttpServer(options: HttpOptions): FastifyInstance {
  const { authenticator, bodies, logger, metrics, ready, warnings } = options;
  const malformed = (): PassdownError => new PassdownError('invalid_request', 'The HTTP request is malformed');
  const app = fastify({
    requestTimeout: 120_000,
    return503OnClosing: false,
    frameworkErrors: (_error, _request, reply) => void sendProblem(reply, malformed()),
  });
  const durations = new Histogram({
    name: 'passdown_http_request_seconds',
    help: 'HTTP requests, long polls included',
    labelNames: ['route', 'status'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers: [metrics],
  });
  let closing = false;

  app.decorateRequest('actor');
  app.decorateRequest('handoffId');
  bodies.install(app);
  app.addHook('onRoute', ({ config, url }) => {
    if (!config?.callers) throw new Error(`The route ${url} does not say who may call it`);
  });
  app.addHook('onRequest', async (request) => {
    const { callers = 'anyone' } = request.routeOptions.config;
    if (closing) throw new PassdownError('unavailable', 'The server is shutting down; try again');
    if (callers !== 'anyone') request.actor = await authenticator.authenticate(request.headers.authorization, callers);
  });
  app.addHook('onResponse', (request, reply, done) => {
    // The route's pattern is logged, and not the URL, which may hold a task's id or a link's secret.
    const [route, status] = [`${request.method} ${request.routeOptions.url ?? 'unknown'}`, reply.statusCode];
    durations.observe({ route, status }, reply.elapsedTime / 1000);
    const notable =
      request.actor !== undefined ? status >= 400 || request.method !== 'GET' : status >= 400 && status !== 503;
    const fields = {
      request_id: handoffIdOf(request),
      route,
      status,
      caller: request.actor?.id,
      ms: Math.round(reply.elapsedTime),
    };
    logger[notable && (status >= 400 || fields.request_id) ? 'info' : 'debug'](fields, 'request');
    // A connection that is kept alive would hold up the shutdown.
    if (closing) request.raw.socket?.end();
    done();
  });
  app.addHook('preClose', async () => void (closing = true));
  dropUnusedConnectionsAtClose(app);
  app.setNotFoundHandler((_request, reply) =>
    sendProblem(reply, new PassdownError('not_found', 'There is no such route')),
  );
  app.setErrorHandler((error: Error & { statusCode?: number; code?: string }, request, reply) => {
    if (error instanceof PassdownError) return sendProblem(reply, error);
    if ((error.statusCode ?? 500) < 500) return sendProblem(reply, malformed());
    // The caller hung up before a stream's first line.
    if (error.code === 'ERR_STREAM_PREMATURE_CLOSE' && reply.raw.destroyed) return;
    logger.error(
      { request_id: handoffIdOf(request), route: request.routeOptions.url, ...causeOf(error) },
      'request failed',
    );
    return sendProblem(reply, new PassdownError('internal_error', 'The server failed; its log has the cause'));
  });

  app.get('/healthz', OPEN, () => ({ status: 'ok' }));
  app.get('/readyz', OPEN, async () => {
    await ready();
    const found = warnings();
    return { status: 'ready', warnings: found.length > 0 ? found : undefined };
  });
  app.get('/metrics', OPEN, async (_request, reply) => reply.type(metrics.contentType).send(await metrics.metrics()));
  app.get('/openapi.json', OPEN, async () => (await import('../schemas/specs/openapi.ts')).openApi());
  return app;
}
