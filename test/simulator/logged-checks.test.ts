// Checks are read from the log, and the store stays small. A router and a gateway run on the simulated clock.
import { expect, test } from 'vitest';
import { Bus } from '../../bus/bus.ts';
import { AgentTopics } from '../../bus/log/agent-topics.ts';
import { ensureInstalled } from '../../bus/log/installation.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { findCheck } from '../../core/checks/state.ts';
import { stripAddresses } from '../../core/policy/addresses.ts';
import { parsePolicy } from '../../core/policy/parse.ts';
import { HandoffService } from '../../services/gateway/handoff-service.ts';
import { onStoredState } from '../../services/gateway/stored-state.ts';
import { Authenticator } from '../../services/http/authenticator.ts';
import { startRouter } from '../../services/router/router.ts';
import { aRequest } from '../support/requests.ts';
import { Process } from './world/process.ts';
import { World } from './world/world.ts';

const POLICY = 'agents: { a: {}, b: {} }\nhumans: { ann: { roles: [desk] } }\nfallback: { role: desk }';
const SIGNALS = { rule_engine: 1, model_judgment: 0.9, data_completeness: 1 };

class Scene {
  world = new World(1);

  static run(partitions, scenario) {
    const scene = new Scene();
    scene.partitions = partitions;
    scene.world.faults.active = false;
    return scene.world.clock.run(
      scene.start().then(() => scenario(scene)),
      1_000_000,
    );
  }

  async start() {
    this.process?.kill();
    const { log, store, runtime } = (this.process = new Process(this.world, 'all'));
    const bus = (this.bus = new Bus(
      log,
      store,
      runtime,
      await ensureInstalled(log, runtime, { usual: this.partitions }),
    ));
    this.service = new HandoffService(bus, new Authenticator(bus, 'a secret'));
    const { policy, text } = stripAddresses(parsePolicy(POLICY), 'a secret');
    startRouter(bus, { agentTopics: new AgentTopics(bus), startPolicy: { policy, text }, onFatal: expect.unreachable });
    await this.world.clock.sleep(3000);
  }

  send(who, type, body, fields = {}) {
    const [kind, id] = who.split(':');
    return this.service.submit({ type, actor: { kind, id, authenticated_by: 'token' }, body, ...fields });
  }

  async check(body = {}, repeatKey = undefined) {
    return (await this.send('agent:a', 'check.request', { task_id: 't', ...body }, { repeatKey })).reply.data;
  }

  /** The event that an outcome leads to, or the code of its refusal. */
  async report(check_id, who = 'agent:a') {
    const refusal = await this.send(who, 'outcome.report', { check_id, correct: true }).catch(({ code }) => code);
    if (typeof refusal === 'string') return refusal;
    return JSON.parse(this.world.log.recordsOf(TOPIC.events, 0).at(-1).value).events.at(-1);
  }

  /** Appends a record again, as a router that has lost would. */
  lose(index) {
    return this.world.log.append(TOPIC.events, 0, [this.world.log.recordsOf(TOPIC.events, 0).at(index)]);
  }
}

test('an outcome finds its check among losing records, after a restart and after a flush', () =>
  Scene.run(1, async (scene) => {
    const checks = [];
    for (let number = 0; number < 6; number++) {
      checks.push(await scene.check({ task_id: `t${number}`, signals: { ...SIGNALS, model_judgment: number / 5 } }));
      for (let losers = number % 3; losers > 0; losers--) await scene.lose(-losers);
    }
    expect(new Set(checks.map(({ proceed }) => proceed)).size).toBe(2);
    for (const fault of [() => {}, () => scene.start(), () => (scene.world.store.flush(), scene.start())]) {
      await fault();
      for (const [number, { check_id, proceed }] of checks.entries()) {
        expect(await scene.report(check_id)).toMatchObject({
          task_id: `t${number}`,
          data: { check_id, agent: 'a', escalated: !proceed, signals: { model_judgment: number / 5 } },
        });
        const found = await onStoredState(scene.bus, { partition: 0 }, [], (state) => findCheck(state, check_id));
        expect(found).toMatchObject({ agent: 'a', proceed });
      }
    }
  }));

test('a made-up id, or another agent’s, is not found, and costs one read of the log at most', () =>
  Scene.run(1, async (scene) => {
    const { check_id } = await scene.check();
    const at = (offset) => check_id.slice(0, 12) + offset.toString(16).padStart(12, '0') + check_id.slice(24);
    const own = parseInt(check_id.slice(12, 24), 16);
    const { log } = scene.world;
    const [read, reads] = [log.read.bind(log), []];
    log.read = (...call) => (call[0] === TOPIC.events && reads.push(call), read(...call));
    const otherEnd = check_id.slice(0, -1) + (check_id.endsWith('0') ? '1' : '0');
    for (const [id, count, who] of [
      [at(own + 1), 0],
      [at(own + 100), 0],
      [at(2 ** 48 - 1), 0],
      [at(own - 1), 1],
      [at(own + 1), 1],
      [otherEnd, 1],
      [check_id, 1, 'agent:b'],
    ]) {
      reads.length = 0;
      expect([await scene.report(id, who), reads.length]).toEqual(['not_found', count]);
    }
    expect(await scene.report(check_id, 'human:ann')).toMatchObject({ type: 'outcome.recorded' });
  }));

test('a flood of outcomes keeps another agent’s check behind 50 of them at most', () =>
  Scene.run(1, async (scene) => {
    const { check_id } = await scene.check();
    const flood = Array.from({ length: 150 }, () => scene.report(check_id, 'agent:b'));
    await Promise.all([...flood, scene.check()]);
    const types = scene.world.log.recordsOf(TOPIC.commands, 0).map(({ value }) => JSON.parse(value).type);
    expect(types.lastIndexOf('check.request') - types.indexOf('check.request')).toBeLessThanOrEqual(51);
  }));

test('an approval after a flush raises the baseline to what its check had used', () =>
  Scene.run(1, async (scene) => {
    const usage = { tokens: 4000, expected_tokens: 1000 };
    const { check_id, reasons } = await scene.check({ usage });
    const { handoff_reason, question } = reasons[0];
    const request = aRequest({ task_id: 't', check_id, handoff_reason, question });
    const { request_id } = await scene.send('agent:a', 'handoff.request', request);
    scene.world.store.flush();
    await scene.start();
    await scene.send('human:ann', 'handoff.answer', { choice: 'approve' }, { request_id });
    expect(await scene.check({ usage })).toMatchObject({ proceed: true });
  }));

// With 20 partitions, each keeps the replies of its last 500 commands.
test('the store keeps no more of checks than their latest replies', () =>
  Scene.run(20, async (scene) => {
    const { store } = scene.world;
    const [commit, kept] = [store.commit.bind(store), new Set()];
    store.commit = (partition, changes) => {
      for (const [key, text] of changes.rows) kept[text === null ? 'delete' : 'add'](key);
      for (const entry of changes.removeEntries) kept.delete(entry);
      for (const entry of changes.addEntries) kept.add(entry);
      return commit(partition, changes);
    };
    const first = await scene.check({}, 'first');
    const sizes = [];
    for (let round = 0; round < 6; round++) {
      await Promise.all(Array.from({ length: 250 }, () => scene.check()));
      sizes.push(kept.size);
    }
    expect(Math.max(...sizes.slice(3))).toBeLessThanOrEqual(sizes[2]);
    expect([...kept].filter((key) => !/^(reply|lapse|head)/.test(key))).toEqual([]);
    await scene.send('agent:a', 'outcome.report', { check_id: first.check_id, correct: true });
    expect((await scene.check({}, 'first')).check_id).not.toBe(first.check_id);
  }));
