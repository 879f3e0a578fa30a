import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { createServer } from 'node:net';

/**
 * Resolves to a loopback port that nothing listens on. It lies below the range that the system gives to outgoing
 * connections, so no client takes it while its server is starting or has been killed.
 */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < 1000; attempt++) {
    const port = randomInt(12_000, 32_000);
    if ((await reserve(port)) && (await canListen(port))) return port;
  }
  throw new Error('Found no free port on 127.0.0.1');
}

/**
 * A JVM takes seconds to bind its port, and until then the port still looks free. So this process holds the UDP port
 * of the same number until it ends, which other test processes can see.
 */
function reserve(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const lock = createSocket('udp4').unref();
    lock.once('error', () => lock.close(() => resolve(false)));
    lock.bind(port, '127.0.0.1', () => resolve(true));
  });
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer();
    server.once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
