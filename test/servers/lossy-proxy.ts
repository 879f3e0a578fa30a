import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import type { ISocketFactory } from 'kafkajs';
import { freePort } from './ports.ts';

export interface LossyProxy {
  /** Takes a kafkajs client through the proxy, whatever address the brokers advertise. */
  socketFactory: ISocketFactory;
  /**
   * The next request that holds `text` reaches the broker, and the connection closes in place of the answer.
   * Resolves while that request is in flight.
   */
  loseAnswerTo(text: string): Promise<void>;
  stop(): Promise<void>;
}

/** Starts a loopback proxy before each of the plaintext `brokers`. */
export async function startLossyProxy(brokers: string[]): Promise<LossyProxy> {
  const sockets = new Set<Socket>();
  const proxyPorts = new Map<number, number>();
  let awaited: { text: string; seen(): void } | undefined;

  function relay(client: Socket, broker: Socket): void {
    let losing = false;
    client.on('data', (request) => {
      if (awaited && request.includes(awaited.text)) {
        awaited.seen();
        awaited = undefined;
        losing = true;
      }
      broker.write(request);
    });
    broker.on('data', (answer) => (losing ? client.end() : client.write(answer)));
    for (const socket of [client, broker]) {
      sockets.add(socket.setNoDelay());
      socket.on('error', () => socket.destroy());
      socket.on('close', () => {
        sockets.delete(socket);
        client.destroy();
        broker.destroy();
      });
    }
  }

  const servers = await Promise.all(
    brokers.map(async (address) => {
      const { hostname, port } = new URL(`kafka://${address}`);
      const server = createServer((client) => relay(client, connect(Number(port), hostname)));
      const proxyPort = await freePort();
      proxyPorts.set(Number(port), proxyPort);
      await once(server.listen(proxyPort, '127.0.0.1'), 'listening');
      return server;
    }),
  );

  return {
    socketFactory({ port, onConnect }) {
      const proxyPort = proxyPorts.get(port);
      if (!proxyPort) throw new Error(`No proxy stands before port ${port}`);
      return connect(proxyPort, '127.0.0.1', onConnect);
    },
    loseAnswerTo: (text) => new Promise((seen) => (awaited = { text, seen })),
    async stop() {
      for (const socket of sockets) socket.destroy();
      await Promise.all(servers.map((server) => once(server.close(), 'close')));
    },
  };
}
