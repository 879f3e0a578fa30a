import { loopbackCertificate } from './certificate.ts';
import { freePort } from './ports.ts';
import { program } from './programs.ts';
import { serverFolder, startServer, type ServerProcess } from './server-process.ts';

export interface RedisOptions {
  password?: string;
  /** Serves TLS only. */
  tls?: boolean;
  /** More `redis-server` arguments. They come last, so they win. */
  args?: string[];
}

/** `url` includes the password. */
export type RedisServer = ServerProcess & { url: string; caFile?: string };

/** Starts Redis on loopback. It keeps its keys over `kill` and `start`, unless `args` has `--appendonly no`. */
export async function startRedis({ password, tls = false, args = [] }: RedisOptions = {}): Promise<RedisServer> {
  const path = await program('redis-server');
  const port = String(await freePort());
  const folder = await serverFolder('redis');
  const certificate = tls ? await loopbackCertificate(folder) : undefined;
  const listen = certificate
    ? [
        ...['--port', '0', '--tls-port', port, '--tls-auth-clients', 'no'],
        ...['--tls-cert-file', certificate.certFile, '--tls-key-file', certificate.keyFile],
      ]
    : ['--port', port];

  const server = await startServer({
    name: 'Redis',
    path,
    args: [
      ...['--bind', '127.0.0.1', ...listen],
      ...['--save', '', '--appendonly', 'yes', '--maxmemory-policy', 'noeviction'],
      ...(password ? ['--requirepass', password] : []),
      ...args,
    ],
    folder,
    ready: /Ready to accept connections/,
  });
  const login = password ? `:${encodeURIComponent(password)}@` : '';
  const url = `${tls ? 'rediss' : 'redis'}://${login}127.0.0.1:${port}`;
  return Object.assign(server, { url, caFile: certificate?.certFile });
}
