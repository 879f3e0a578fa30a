import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFile, rm } from 'node:fs/promises';
import { request } from 'node:http';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { loopbackCertificate } from './certificate.ts';
import { registryJar } from './jars.ts';
import { freePort } from './ports.ts';
import { program } from './programs.ts';
import { serverFolder, startServer, type ServerProcess } from './server-process.ts';

/** `url` is the root of the Confluent-compatible API. */
export type RegistryServer = ServerProcess & { url: string };

export interface SecureFront {
  url: string;
  caFile: string;
  username: string;
  password: string;
  stop(): Promise<void>;
}

/** Starts Apicurio Registry on loopback. Schemas keep their ids over `kill` and `start`. */
export async function startRegistry(): Promise<RegistryServer> {
  const [java, jar] = await Promise.all([program('java'), registryJar()]);
  const port = await freePort();
  const folder = await serverFolder('registry');
  const server = await startServer({
    name: 'The schema registry',
    path: java,
    args: [
      ...['-Xmx256m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData', `-Djava.io.tmpdir=${folder}`],
      ...['-Dquarkus.http.host=127.0.0.1', `-Dquarkus.http.port=${port}`],
      // Its database is in memory by default. On file, and written at each commit, it survives SIGKILL.
      `-Dquarkus.datasource.jdbc.url=jdbc:h2:file:${join(folder, 'registry')};WRITE_DELAY=0`,
      ...['-jar', jar],
    ],
    folder,
    ready: /Listening on: /,
  });
  return Object.assign(server, { url: `http://127.0.0.1:${port}/apis/ccompat/v6` });
}

/** Puts TLS and basic authentication before the registry at `url`, as hosted registries have. */
export async function secureFront(url: string): Promise<SecureFront> {
  const { hostname, port: registryPort, pathname } = new URL(url);
  const folder = await serverFolder('registry-front');
  const { certFile, keyFile } = await loopbackCertificate(folder);
  const username = 'passdown';
  const password = randomBytes(16).toString('hex');
  const expected = `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;

  const server = createServer({ cert: await readFile(certFile), key: await readFile(keyFile) }, (incoming, reply) => {
    const { authorization, ...headers } = incoming.headers;
    if (authorization !== expected) {
      reply.writeHead(401, { 'content-type': 'application/json', 'www-authenticate': 'Basic' });
      reply.end(JSON.stringify({ error_code: 401, message: 'Unauthorized' }));
      return;
    }
    const forwarded = request({ hostname, port: registryPort, path: incoming.url, method: incoming.method, headers });
    forwarded.on('response', (answer) => answer.pipe(reply.writeHead(answer.statusCode ?? 502, answer.headers)));
    forwarded.on('error', () => reply.destroy());
    incoming.pipe(forwarded);
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');

  return {
    url: `https://127.0.0.1:${port}${pathname.replace(/\/$/, '')}`,
    caFile: certFile,
    username,
    password,
    async stop() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
