// What the store keeps of closed handoffs, and that nobody who reads it can tell.
import { expect, test } from 'vitest';
import { Bus } from '../../bus/bus.ts';
import { ensureInstalled } from '../../bus/log/installation.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { IndexPager, scanWithPages } from '../../bus/store/index-pages.ts';
import { upgradeRules } from '../../bus/upgrade.ts';
import { timeAt } from '../../core/engine/time.ts';
import { serviceActor } from '../../core/intake/intake.ts';
import { stripAddresses } from '../../core/policy/addresses.ts';
import { parsePolicy } from '../../core/policy/parse.ts';
import { HandoffService } from '../../services/gateway/handoff-service.ts';
import { listHandoffs } from '../../services/gateway/listing.ts';
import { Authenticator } from '../../services/http/authenticator.ts';
import { startRouter } from '../../services/router/router.ts';
import { chance } from '../support/chance.ts';
import { aRequest, PAYMENT } from '../support/requests.ts';
import { MemoryStore } from './world/memory-store.ts';
import { Process } from './world/process.ts';
import { World } from './world/world.ts';

const SOURCE = { kind: 'agent', id: 'a', authenticated_by: 'token' };
const ANN = { kind: 'human', id: 'ann', authenticated_by: 'token' };
const POLICY = 'agents: { a: {} }\nhumans: { ann: { roles: [desk] } }\nfallback: { role: desk }';
const HOUR_MS = 3_600_000;

/** One router with a gateway beside it, on the simulated clock. `gateway` starts another, which has nothing in memory. */
function withRouter(scenario, rulesVersion?) {
  const world = new World(1);
  world.faults.active = false;
  const gateway = async () => {
    const { log, store, runtime } = new Process(world, 'all');
    const bus = new Bus(log, store, runtime, await ensureInstalled(log, runtime, { usual: 1, rulesVersion }));
    const service = new HandoffService(bus, new Authenticator(bus, 'a secret'));
    const read = log.read;
    const logReads = [];
    log.read = (topic, ...rest) => (topic === TOPIC.events && logReads.push(rest), read(topic, ...rest));
    const send = (type, actor, request_id, body) => service.submit({ type, actor, request_id, body });
    const cancelled = async (fields?) => {
      const { request_id } = await send('handoff.request', SOURCE, undefined, aRequest(fields));
      await send('handoff.cancel', SOURCE, request_id, {});
      return request_id;
    };
    return { bus, service, send, cancelled, logReads };
  };
  const stored = async (key) => (await world.store.read(0, [key])).values[0];
  const rebuild = async () => (world.store.flush(), world.clock.sleep(5000));
  const start = async () => {
    const first = await gateway();
    const startPolicy = { ...stripAddresses(parsePolicy(POLICY), 'a secret'), text: POLICY };
    startRouter(first.bus, { startPolicy, onFatal: expect.unreachable });
    await world.clock.sleep(500);
    await scenario({ ...first, world, gateway, stored, rebuild });
  };
  return world.clock.run(start(), 200_000);
}

test('a closed handoff is a tombstone, is read without the log at first, and can still be redeemed once', () =>
  withRouter(async ({ service, send, logReads, gateway, stored, rebuild }) => {
    const body = aRequest({ handoff_reason: 'irreversible_action', question: undefined, action: PAYMENT });
    const { request_id } = await send('handoff.request', SOURCE, undefined, body);
    const action = { name: PAYMENT.name, category: PAYMENT.category, args: PAYMENT.args };
    const { action_hash } = await service.read(ANN, request_id);
    await send('handoff.answer', ANN, request_id, { choice: 'approve', rationale: 'Due', action_hash });
    logReads.length = 0;
    const view = await service.read(SOURCE, request_id);
    expect([view.status, logReads]).toEqual(['completed', []]);
    expect((await stored(`handoff/${request_id}`)).length).toBeLessThan(30);
    expect((await stored(`task/${body.task_id}`)).length).toBe(79);
    expect(await (await gateway()).service.read(SOURCE, request_id)).toEqual(view);

    await send('handoff.redeem', SOURCE, request_id, { redemption_key: 'one', action });
    await rebuild();
    const other = await gateway();
    expect(await other.bus.rows.handoff(request_id)).toMatchObject({ redemption: { key: 'one' } });
    const again = other.send('handoff.redeem', SOURCE, request_id, { redemption_key: 'two', action });
    await expect(again).rejects.toMatchObject({ code: 'already_redeemed' });
  }));

test('a list of closed handoffs is whole and in order, and takes few reads of the log', () =>
  withRouter(async ({ world, cancelled, gateway }) => {
    const ids = [];
    while (ids.length < 60) ids.unshift(await world.clock.sleep(1).then(() => cancelled()));
    expect((await world.store.scan(0, { after: 'all/', before: 'all/~', limit: 99 })).length).toBe(12);
    const { service, logReads } = await gateway();
    const read = world.log.read.bind(world.log);
    // The simulated log cuts its reads short.
    world.log.read = async (topic, partition, from, maxBytes) =>
      maxBytes > 1 ? world.log.recordsOf(topic, partition).slice(from) : read(topic, partition, from, maxBytes);
    const first = await listHandoffs(service, SOURCE, { limit: 25, view: 'brief' });
    const rest = await listHandoffs(service, SOURCE, { next: first.next, view: 'brief' });
    expect([...first.handoffs, ...rest.handoffs].map(({ request_id }) => request_id)).toEqual(ids);
    expect(logReads).toHaveLength(1);
  }));

test('nothing is packed under version 1, and a rebuild after the upgrade packs what ended before it', () =>
  withRouter(async ({ bus, cancelled, gateway, stored, rebuild }) => {
    const id = await cancelled();
    await rebuild();
    const row = JSON.parse(await stored(`handoff/${id}`));
    expect([row.status, row.decisions, JSON.parse(await stored('head')).v]).toEqual(['cancelled', undefined, 1]);
    await upgradeRules(bus, serviceActor('router'));
    await rebuild();
    expect(await stored(`handoff/${id}`)).toMatch(/^\[/);
    expect(await (await gateway()).bus.rows.handoff(id)).toEqual({ ...row, decisions: expect.anything() });
  }, 1));

test('a reply is kept for its hour, also through a rebuild, and then leaves nothing', () =>
  withRouter(async ({ world, cancelled, stored, rebuild }) => {
    const replies = async (from = 0) => {
      const ids = world.log.recordsOf(TOPIC.commands, 0).map(({ value }) => JSON.parse(value).id);
      return (await Promise.all(ids.slice(from).map((id) => stored(`reply/${id}`)))).filter(Boolean).length;
    };
    await cancelled();
    const before = await replies();
    world.stepMs += HOUR_MS - 60_000;
    await cancelled();
    expect(await replies()).toBe(before + 2);
    world.stepMs += 120_000;
    await cancelled();
    expect(await replies()).toBe(4);
    await rebuild();
    expect(await replies(-4)).toBe(4);
    world.stepMs += 2 * HOUR_MS;
    await cancelled();
    expect(await replies()).toBe(2);
    expect(await world.store.scan(0, { after: 'forget/', before: 'forget/~', limit: 9 })).toHaveLength(2);
  }));

test('pages give the scans that single entries would, however late entries come', async () => {
  const random = chance('pages');
  const below = (count) => Math.floor(random() * count);
  const [paged, plain] = [new MemoryStore(), new MemoryStore()];
  const pager = new IndexPager(paged, 0);
  const indexes = ['party:agent:a', 'party:agent:a-b', 'open'];
  const made = [];
  for (let step = 0; step < 150; step++) {
    const added = Array.from({ length: random() < 0.05 ? 150 : below(12) }, () => {
      const time = timeAt(1e12 + (random() < 0.2 ? below(step) : step));
      return `${indexes[below(3)]}/${time}/req_${below(2 ** 48)
        .toString(16)
        .padEnd(40, 'f')}`;
    });
    made.push(...added);
    const commit = { from: step, position: step + 1, rows: [], addEntries: added, removeEntries: [] };
    await plain.commit(0, commit);
    // The first entries are as the first release left them.
    await paged.commit(0, step < 30 ? commit : { ...commit, ...(await pager.changesFor(added)) });
    const index = indexes[below(3)];
    const bound = (end) =>
      `${index}/${random() < 0.4 ? end : (made[below(made.length)]?.replace(/^.*?\//, '') ?? end)}`;
    for (const reverse of [true, false]) {
      const range = { after: bound(''), before: bound('~'), limit: 1 + below(200), reverse };
      expect(await scanWithPages(paged, 0, range)).toEqual(await plain.scan(0, range));
    }
  }
  const [pages, entries] = await Promise.all([
    paged.scan(0, { after: '+', before: '+~', limit: 9999 }),
    plain.scan(0, { after: 'party', before: 'party~', limit: 9999 }),
  ]);
  expect(entries.length / pages.length).toBeGreaterThan(14);
});
