// Grants at the request, through a real gateway and router on the simulated clock.
import { PassThrough } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { Bus } from '../../bus/bus.ts';
import { AgentTopics } from '../../bus/log/agent-topics.ts';
import { ensureInstalled } from '../../bus/log/installation.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { stripAddresses } from '../../core/policy/addresses.ts';
import { parsePolicy } from '../../core/policy/parse.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { Claimer } from '../../services/gateway/claims.ts';
import { HandoffService } from '../../services/gateway/handoff-service.ts';
import { startKafkaDoor } from '../../services/gateway/kafka/door.ts';
import { WorkStreams } from '../../services/gateway/work-streams.ts';
import { Authenticator } from '../../services/http/authenticator.ts';
import { startRouter } from '../../services/router/router.ts';
import { aRequest } from '../support/requests.ts';
import { Process } from './world/process.ts';
import { World } from './world/world.ts';

const POLICY = `agents: { a: {}, b: {} }
humans: { ann: { roles: [desk] } }
routes:
  - { name: cold, when: { reason: tool_failure }, steps: [{ agent: b, mode: cold }] }
  - { name: work, steps: [{ agent: b }] }
fallback: { role: desk }`;
const startPolicy = stripAddresses(parsePolicy(POLICY), 'a secret');
const [A, B] = ['a', 'b'].map((id) => ({ kind: 'agent', id, authenticated_by: 'token' }));
const ADMIN = { kind: 'admin', id: 'admin', authenticated_by: 'token' };
const stays = () => () => {};
const holds = async () => {};

function onCluster(scenario, rulesVersion = 2) {
  const world = new World(1);
  const { clock } = world;
  world.faults.active = false;
  const busOf = async (process) => {
    const { log, store, runtime } = process;
    return new Bus(log, store, runtime, await ensureInstalled(log, runtime, { usual: 1, rulesVersion }));
  };
  const newRouter = async () => {
    const process = new Process(world, 'router');
    const bus = await busOf(process);
    startRouter(bus, { startPolicy, agentTopics: new AgentTopics(bus), onFatal: expect.unreachable });
    return process;
  };
  const newGateway = async () => {
    const bus = await busOf(new Process(world, 'gateway'));
    const handoffService = new HandoffService(bus, new Authenticator(bus, 'a secret'));
    const claimer = new Claimer(handoffService);
    return { handoffService, claimer, streams: new WorkStreams(handoffService, claimer) };
  };
  const start = async () => {
    const router = await newRouter();
    await clock.sleep(2000);
    const { handoffService, claimer, streams } = await newGateway();
    startKafkaDoor({ handoffService, agentTopics: new AgentTopics(handoffService.bus) }, expect.unreachable);
    await clock.sleep(2000);
    const records = (topic) => world.log.recordsOf(topic, 0).map(({ value }) => JSON.parse(value));
    await scenario({
      ...{ world, clock, router, newRouter, newGateway, handoffService, claimer, streams, records },
      request: async (body = aRequest(), repeatKey = undefined) =>
        (await handoffService.submit({ type: 'handoff.request', actor: A, body, repeatKey })).request_id,
      /** Resolves once the poll waits. */
      poll: async (wanted = {}, onGone = stays, recheck = holds) => {
        const answer = claimer.claim(B, { wait_seconds: 5, ...wanted }, onGone, recheck).catch(({ code }) => code);
        await clock.sleep(500);
        return { answer };
      },
      count: (type) => records(TOPIC.commands).filter((command) => command.type === type).length,
      status: async (id) => (await handoffService.read(A, id)).status,
    });
  };
  return clock.run(start(), 200_000);
}

const idsOf = (grants) => grants.map(({ handoff }) => handoff.request_id);

describe('a long poll that waits', () => {
  test('gets a new request with no claim and no offer, and the source is not shown the lease', () =>
    onCluster(async ({ poll, handoffService, count, records }) => {
      const { answer } = await poll({ lease_seconds: 7 });
      const accepted = await handoffService.submit({ type: 'handoff.request', actor: A, body: aRequest() });
      const [{ lease, lease_expires_at, handoff }] = await answer;
      expect(handoff).toMatchObject({ request_id: accepted.request_id, status: 'claimed' });
      expect(Date.parse(lease_expires_at) - Date.parse(handoff.last_updated_at)).toBe(7000);
      expect(JSON.stringify([accepted, await handoffService.read(A, accepted.request_id)])).not.toContain(lease);
      expect([count('handoff.claim'), records(TOPIC.agent('b'))]).toEqual([0, []]);
    }));

  test('gets a request that came through the Kafka door', () =>
    onCluster(async ({ poll, world, count, records }) => {
      const { answer } = await poll();
      const value = JSON.stringify({ type: 'handoff.request', ...aRequest() });
      await world.log.append(TOPIC.requestsOf('a'), 0, [{ value }]);
      const [{ lease }] = await answer;
      expect(records(TOPIC.agent('a'))).toMatchObject([{ type: 'handoff.accepted' }]);
      expect(JSON.stringify(records(TOPIC.agent('a')))).not.toContain(lease);
      expect(count('handoff.claim')).toBe(0);
    }));

  test('gets no more than it asked for, and older work goes first', () =>
    onCluster(async ({ poll, request }) => {
      const { answer } = await poll({ max: 2 });
      const ids = await Promise.all([request(), request(), request()]);
      const taken = idsOf(await answer);
      expect(taken).toHaveLength(2);
      const [next] = await Promise.all([poll(), request()]);
      expect(idsOf(await next.answer)).toEqual(ids.filter((id) => !taken.includes(id)));
    }));

  test.for(['k', undefined])(
    'is not given the lease of another by a repeat with the key %s, and keeps its place',
    (key) =>
      onCluster(async ({ poll, request, count, clock }) => {
        const [polls, body] = [[await poll(), await poll()], aRequest()];
        const [first] = await Promise.all([request(body, key), request(body, key)]);
        await clock.sleep(500);
        const second = await request();
        const grants = await Promise.all(polls.map(({ answer }) => answer));
        expect(grants.flatMap(idsOf).sort()).toEqual([first, second].sort());
        expect(count('handoff.claim')).toBe(0);
      }),
  );

  test('as a cold target is shown no context', () =>
    onCluster(async ({ poll, request, count }) => {
      const { answer } = await poll();
      await request(aRequest({ handoff_reason: 'tool_failure' }));
      expect((await answer)[0].handoff.hops[0].context).toEqual({ pointers: ['txn://4471'] });
      expect(count('handoff.claim')).toBe(0);
    }));

  test('gets nothing once its token is revoked', () =>
    onCluster(async ({ poll, request, status }) => {
      const revoked = () => Promise.reject(new PassdownError('unauthenticated', 'The token was revoked'));
      const { answer } = await poll({}, stays, revoked);
      expect([await status(await request()), await answer]).toEqual(['queued', 'unauthenticated']);
    }));

  test('gets nothing once its agent is suspended', () =>
    onCluster(async ({ poll, request, status, handoffService }) => {
      const { answer } = await poll();
      await handoffService.submit({ type: 'agent.suspend', actor: ADMIN, body: { name: 'b' } });
      expect([await status(await request()), await answer]).toEqual(['awaiting_human', 'suspended']);
    }));

  test('leaves the work to others if it goes away during the decision', () =>
    onCluster(async ({ poll, request, status, clock }) => {
      let leave;
      const onGone = (listener) => ((leave = listener), () => {});
      const { answer } = await poll({}, onGone, async () => leave());
      const id = await request();
      expect(await answer).toEqual([]);
      await clock.sleep(2000);
      expect(await status(id)).toBe('queued');
    }));

  test('leaves no lease behind when the decision comes too late for it', () =>
    onCluster(async ({ poll, request, router, newRouter, clock, handoffService, records }) => {
      const { answer } = await poll();
      router.kill();
      await expect(request()).rejects.toMatchObject({ code: 'timeout' });
      expect(await answer).toEqual([]);
      await newRouter();
      await clock.sleep(10_000);
      const { request_id } = records(TOPIC.commands).find(({ worker }) => worker);
      expect(await handoffService.read(A, request_id)).toMatchObject({ status: 'queued' });
    }));

  test('claims as before until version 2 of the rules is in force', () =>
    onCluster(async ({ poll, request, count }) => {
      const { answer } = await poll();
      const id = await request();
      expect([idsOf(await answer), count('handoff.claim')]).toEqual([[id], 1]);
    }, 1));
});

describe('a stream of work', () => {
  async function open({ streams, clock }, { recheck = holds, reads = true } = {}) {
    const [out, lines] = [new PassThrough(), []];
    const write = out.write.bind(out);
    out.write = (text) => (lines.push(JSON.parse(text)), reads || lines.length === 1 || (write(text), false));
    const stream = { ended: false, grants: () => lines.flatMap(({ claims }) => claims), lines };
    streams.serve({ actor: B, recheck }, out, stays).then(() => (stream.ended = true));
    stream.say = async (waiting, at = streams, actor = B) => {
      at.hear(actor, { id: lines[0].id, received: 0, ...waiting });
      await clock.sleep(500);
    };
    return stream;
  }

  test('gives older work first, then requests with no claim, and never more than the places that were stated', () =>
    onCluster(async (cluster) => {
      const { request, count, clock } = cluster;
      const old = await request();
      const stream = await open(cluster);
      await stream.say({ places: 2 });
      const ids = [old, await request(), await request()];
      await stream.say({ places: 2 });
      expect([idsOf(stream.grants()), count('handoff.claim')]).toEqual([ids.slice(0, 2), 1]);
      await Promise.all([stream.say({ places: 1, received: 2 }), request()]);
      await clock.sleep(500);
      expect(idsOf(stream.grants())).toEqual(ids);
    }));

  test('hears of its places through another gateway, and from its own agent only', () =>
    onCluster(async (cluster) => {
      const [stream, other] = [await open(cluster), (await cluster.newGateway()).streams];
      await cluster.request();
      await stream.say({ places: 1 }, other, A);
      expect(stream.grants()).toEqual([]);
      await stream.say({ places: 1 }, other);
      expect(stream.grants()).toHaveLength(1);
    }));

  test('ends when its worker falls silent, and gives back what the worker says that it never got', () =>
    onCluster(async (cluster) => {
      const { request, status, clock } = cluster;
      const stream = await open(cluster);
      await stream.say({ places: 5 });
      await request();
      await request();
      await clock.sleep(13_000);
      expect([stream.ended, stream.lines.at(-1)]).toEqual([true, { claims: [] }]);
      await stream.say({ places: 0, received: 1, leaving: true });
      await clock.sleep(2000);
      expect(await Promise.all(idsOf(stream.grants()).map(status))).toEqual(['claimed', 'queued']);
    }));

  test.for(['revoked', 'suspended'])('ends, and grants nothing, once its caller is %s', (why) =>
    onCluster(async (cluster) => {
      let revoked = false;
      const recheck = async () => revoked && Promise.reject(new PassdownError('unauthenticated', 'Revoked'));
      const stream = await open(cluster, { recheck });
      await stream.say({ places: 5 });
      if (why === 'revoked') revoked = true;
      else await cluster.handoffService.submit({ type: 'agent.suspend', actor: ADMIN, body: { name: 'b' } });
      expect(await cluster.status(await cluster.request())).not.toBe('claimed');
      await cluster.clock.sleep(3000);
      expect([stream.ended, stream.grants()]).toEqual([true, []]);
    }),
  );

  test('writes no more while its reader is behind', () =>
    onCluster(async (cluster) => {
      const stream = await open(cluster, { reads: false });
      await stream.say({ places: 10 });
      for (let count = 0; count < 5; count++) await Promise.all([cluster.request(), cluster.clock.sleep(500)]);
      expect(stream.grants()).toHaveLength(1);
    }));

  test('is refused until version 2 of the rules is in force', () =>
    onCluster(
      ({ streams }) => expect(streams.requireAllowed(B)).rejects.toMatchObject({ code: 'upgrade_required' }),
      1,
    ));
});

describe('a worker that waits on Kafka', () => {
  const ID = 'a'.repeat(32);
  const write = async ({ world, clock }, record, waiting) => {
    const value = JSON.stringify({ type: 'worker.wait', ...record, waiting: { id: ID, received: 0, ...waiting } });
    await world.log.append(TOPIC.requestsOf('b'), 0, [{ value }]);
    await clock.sleep(300);
  };
  const typesOf = ({ records }) => records(TOPIC.agent('b')).map(({ type }) => type);

  test('is granted as many requests as it has places, and a place that it states on an answer', () =>
    onCluster(async (cluster) => {
      const { request, records } = cluster;
      await write(cluster, { command_id: 'c1' }, { places: 1 });
      const [request_id] = [await request(), await request()];
      expect(typesOf(cluster)).toEqual(['worker.waiting', 'handoff.granted', 'handoff.offered']);
      const { lease, in_reply_to, handoff } = records(TOPIC.agent('b'))[1];
      expect([in_reply_to, handoff.hops[0].context.summary]).toEqual([ID, aRequest().context.summary]);
      await write(cluster, { type: 'handoff.answer', request_id, lease, choice: 'clear' }, { places: 1, received: 1 });
      await request();
      expect(typesOf(cluster).slice(3)).toEqual(['handoff.accepted', 'handoff.granted']);
    }));

  test('cannot claim an offer with a place that a grant on its way has taken', () =>
    onCluster(async (cluster) => {
      const { request, records, status } = cluster;
      const request_id = await request();
      await write(cluster, {}, { places: 1 });
      await request();
      await write(cluster, { type: 'handoff.claim', request_id, command_id: 'c1' }, { places: 0 });
      expect(records(TOPIC.agent('b')).at(-1).error).toMatchObject({ code: 'rate_limited', path: 'waiting.places' });
      expect([await status(request_id), records(TOPIC.deadLetters)]).toEqual(['queued', []]);
    }));

  test('is granted nothing once it has fallen silent, and what it held is offered again', () =>
    onCluster(async (cluster) => {
      const { request, clock, status } = cluster;
      await write(cluster, {}, { places: 5, lease_seconds: 2 });
      const held = await request();
      await clock.sleep(4000);
      expect([await status(held), await status(await request())]).toEqual(['queued', 'queued']);
      expect(typesOf(cluster)).toEqual(['handoff.granted', 'handoff.revoked', 'handoff.offered', 'handoff.offered']);
    }));

  test('is refused until version 2 of the rules is in force', () =>
    onCluster(async (cluster) => {
      await write(cluster, { command_id: 'c1' }, { places: 1 });
      expect(cluster.records(TOPIC.agent('b'))).toMatchObject([{ error: { code: 'upgrade_required' } }]);
    }, 1));
});
