import { expect, onTestFinished, test } from 'vitest';
import { realRuntime } from '../../bus/runtime.ts';
import { INDEX } from '../../core/engine/indexes.ts';
import { openBackend } from '../../server/backend.ts';
import { releasedBuild } from '../servers/release.ts';
import { startHook } from '../support/hook.ts';
import { People } from '../support/people.ts';

async function waitingIn({ data }) {
  const parts = [];
  const own = (part) => (parts.unshift(part), part);
  const { bus } = await openBackend({
    data,
    env: {},
    runtime: realRuntime(),
    signal: new AbortController().signal,
    own,
  });
  const entries = await bus.rows.merged([INDEX.notify], { limit: 1000 });
  for (const part of parts) await part.close();
  return entries.length;
}

test('a backlog that the release left in its store is sent, and leaves the index', async () => {
  const people = await People.start({ build: await releasedBuild() });
  const hook = await startHook(() => 204);
  onTestFinished(() => (hook.stop(), people.stop()));
  const { site } = people;
  const person = await people.add(['webhook'], { contacts: { webhook: hook.url } });
  await site.kill();
  // With a notifier, how much is left would depend on when it is killed.
  const silent = 'gateway,router';
  [site.ports[silent], site.builds[silent]] = [site.ports.all, site.builds.all];
  await site.start(silent);
  const ids = await Promise.all(Array.from({ length: 150 }, () => person.ask()));
  await site.processes[silent].close();
  expect(await waitingIn(site)).toBe(150);

  site.builds.all = undefined;
  await site.start('all');
  for (const id of ids) await people.untilContacts(id, 'webhook delivered');
  await site.processes.all.close();
  expect(await waitingIn(site)).toBe(0);
});
