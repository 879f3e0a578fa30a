// Faults of the vault that the chaos run, or a reading of the router, has found.
import { expect, test, vi } from 'vitest';
import { Bus } from '../../bus/bus.ts';
import { ensureInstalled } from '../../bus/log/installation.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { Contents } from '../../bus/vault/contents.ts';
import { canonical, sha256 } from '../../core/engine/canonical.ts';
import { RULES_VERSION } from '../../core/engine/versions.ts';
import { readDecision } from '../../core/engine/winners.ts';
import { versionNeededBy } from '../../core/intake/version.ts';
import { scopeOf } from '../../core/vault/pointers.ts';
import { Custodian } from '../../services/gateway/custody.ts';
import { HandoffService } from '../../services/gateway/handoff-service.ts';
import { Authenticator } from '../../services/http/authenticator.ts';
import { startRouter } from '../../services/router/router.ts';
import { rowCache, Workspace } from '../../services/router/workspace.ts';
import { aRequest } from '../support/requests.ts';
import { POLICIES, withVault } from './scenario.ts';
import { Process } from './world/process.ts';
import { World } from './world/world.ts';

const SOURCE = { kind: 'agent', id: 'source', authenticated_by: 'token' };
const ADMIN = { kind: 'admin', id: 'admin', authenticated_by: 'token' };

/** Runs `scenario` on one process, after the task `t` has been given a handoff. */
function withHandoff(scenario) {
  const world = new World(1);
  world.faults.active = false;
  world.addVault();
  const run = async () => {
    const { log, store, runtime, vault } = new Process(world, 'all');
    const installation = await ensureInstalled(log, runtime, { usual: 1, rulesVersion: RULES_VERSION });
    const bus = new Bus(log, store, runtime, installation, vault);
    startRouter(bus, { startPolicy: withVault(POLICIES[0]), onFatal: expect.unreachable });
    await world.clock.sleep(500);
    const service = new HandoffService(bus, new Authenticator(bus, 'a secret'));
    const body = aRequest({ task_id: 't', subjects: ['customer://7'] });
    const { request_id } = await service.submit({ type: 'handoff.request', actor: SOURCE, body });
    const cancel = () => service.submit({ type: 'handoff.cancel', actor: SOURCE, request_id, body: {} });
    await scenario({ world, bus, service, cancel, body });
  };
  return world.clock.run(run(), 100_000);
}

test.for([{ task_id: 't' }, { subject: 'customer://7' }])(
  'an erasure of %j counts an ending that is in the log and not yet in the store',
  (target) =>
    withHandoff(async ({ world, bus, service, cancel }) => {
      const commit = bus.store.commit.bind(bus.store);
      bus.store.commit = (...args) => world.clock.sleep(1000).then(() => commit(...args));
      void cancel();
      await world.clock.sleep(300);
      const { erased } = await new Custodian(bus, service.sealer, true).erase(ADMIN, target);
      expect(erased).toMatchObject([{ task_id: 't' }]);
    }),
);

test('an erasure in a record that lost deletes nothing', () =>
  withHandoff(async ({ world, bus, cancel }) => {
    const event = canonical({ type: 'task.erased', task_id: 't', data: { scope: scopeOf('t', 0), why: 'request' } });
    const rest = '"prev_hash":"lost","v":2}';
    const hash = sha256(`{"command_offset":0,"events":[${event}],${rest}`);
    const value = `{"command_offset":0,"events":[\n${event}\n],"hash":"${hash}",${rest}`;
    expect(readDecision(value)).toBeDefined();
    const offset = await bus.log.append(TOPIC.events, 0, [{ value }]);
    await cancel();
    await world.clock.sleep(3000);
    expect(JSON.parse(await bus.vault.progress(0)).position).toBeGreaterThan(offset);
    expect(await bus.vault.scope(scopeOf('t', 0))).toMatchObject({ erased: false });
  }));

// A decision records each value as read or unread, so replay could not follow one that met both.
test('a value reads the same all through one command, though the vault fails half way', async () => {
  const [first, second] = ['a', 'b'].map((digit) => `sealed:${'0'.repeat(24)}:${digit.repeat(64)}`);
  const content = { salt: '', text: '"word"' };
  const vault = {
    get: async (pointers) => (pointers.includes(second) ? Promise.reject(new Error('Away')) : [content]),
  };
  const contents = new Contents(vault, { monotonic: () => 0 }, { on() {} });
  const state = new Workspace({ contents }, 0, 0, rowCache(1000));
  const rows = await state.run(() => [state.get('content', first), state.get('content', `${first} ${second}`)]);
  expect(rows).toEqual([[content], [content, 'unreachable']]);
});

test('a request that names subjects needs version 2, also without a vault', () => {
  const body = aRequest({ subjects: ['customer://7'] });
  expect(versionNeededBy({ type: 'handoff.request', actor: SOURCE, body })).toBe(2);
});

test('a repeat that was taken in before an erasure, and stored after it, brings nothing back', () =>
  withHandoff(async ({ bus, service, cancel, body }) => {
    const { policy } = await bus.inForce.policy();
    const { command, write } = await service.sealer.admit({ type: 'handoff.request', actor: SOURCE, body }, policy);
    await cancel();
    await new Custodian(bus, service.sealer, true).erase(ADMIN, { task_id: 't' });
    await service.sealer.store(write);
    expect(await bus.contents.open(command.body.context.summary)).toBe('[erased]');
  }));

test('a value is kept for 10 s from when it was asked for, however late the vault answers', async () => {
  const pointer = `sealed:${'0'.repeat(24)}:${'a'.repeat(64)}`;
  const readings = [{ salt: '', text: '"word"' }, 'erased'];
  let nowMs = 0;
  const vault = { get: async () => ((nowMs += 6000), [readings.shift()]) };
  const contents = new Contents(vault, { monotonic: () => nowMs }, { on() {} });
  expect(await contents.open(pointer)).toBe('word');
  nowMs += 6000;
  expect(await contents.open(pointer)).toBe('[erased]');
});

test('a sweep takes only what was never logged, and the keeper reads none of its own router’s decisions back', () =>
  withHandoff(async ({ world, bus, service, body }) => {
    await world.clock.sleep(2000);
    const read = vi.spyOn(bus.log, 'read');
    const action = { name: 'pay', category: 'spend_money', args: { to: 'Ada', note: 'Rent' } };
    const submission = (task_id) => ({
      type: 'handoff.request',
      actor: SOURCE,
      body: { ...body, task_id, question: undefined, action },
    });
    await Promise.all(['a', 'b', 'c'].map((task_id) => service.submit(submission(task_id))));
    const logged = [...world.vault.held.keys()];
    const { write } = await service.sealer.admit(submission('never sent'), (await bus.inForce.policy()).policy);
    await service.sealer.store(write);
    await world.clock.sleep(2000);
    expect(await bus.vault.sweep(0, Infinity)).toBe(write.contents.length);
    expect([...world.vault.held.keys()]).toEqual(logged);
    expect(read.mock.calls.filter(([topic]) => topic === TOPIC.events)).toEqual([]);
  }));
