import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Site } from './support/site.ts';

// Browsers and proxies open connections ahead of need, and fetch opens one after an abort.
test('a connection that has sent nothing does not hold up a stop', async () => {
  const site = await Site.start({ policy: 'agents: { a: {} }\nhumans: { ann: {} }\nfallback: { human: ann }' });
  const socket = connect(site.ports.all, '127.0.0.1').on('error', () => {});
  onTestFinished(() => (socket.destroy(), site.stop()));
  await once(socket, 'connect');
  await site.get('admin', '/v1/whoami');
  const { child, close } = site.processes.all;
  await close();
  expect(child.exitCode).toBe(0);
});
