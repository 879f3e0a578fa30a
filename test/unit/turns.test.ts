import { once } from 'node:events';
import { request } from 'node:http';
import { fastify } from 'fastify';
import { describe, expect, onTestFinished, test } from 'vitest';
import { budgetsOf } from '../../bus/memory/budgets.ts';
import { FairQueue } from '../../bus/memory/fair-queue.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { LargeCalls } from '../../sdk/large-calls.ts';
import { BodyReader } from '../../server/bodies.ts';

const MIB = 2 ** 20;
const runtime = realRuntime();

describe('a fair queue', () => {
  test('serves owners in turn, and each owner in order', async () => {
    const [queue, order] = [new FairQueue(runtime, 10), []];
    const names = ['a1', 'a2', 'a3', 'b1', 'b2', 'c1'];
    await Promise.all(names.map((name) => queue.run(name[0], 10, async () => void order.push(name))));
    expect(order).toEqual(['a1', 'b1', 'c1', 'a2', 'b2', 'a3']);
  });

  test('holds an owner to its share, and lets the event loop turn before the next', async () => {
    const queue = new FairQueue(runtime, 100, 10);
    const endFirst = await queue.enter('a', 50);
    let turned = false;
    const second = queue.run('a', 1, async () => turned);
    await queue.enter('b', 10);
    endFirst();
    setImmediate(() => (turned = true));
    expect(await second).toBe(true);
  });

  test.each([
    [400, 100],
    [0, 2],
    [60_000, 250],
  ])('rests after a turn of %i ms for %i ms', async (turnMs, restMs) => {
    let now = 0;
    const setTimer = (ms, callback) => setImmediate(() => ((now += ms), callback()));
    const queue = new FairQueue({ monotonic: () => now, setTimer }, 10, 10, 0.25);
    await queue.run('a', 10, async () => (now += turnMs));
    expect(await queue.run('b', 10, async () => now)).toBe(turnMs + restMs);
  });

  test('forgets one who gave up, and work that failed', async () => {
    const [queue, gone] = [new FairQueue(runtime, 10), new AbortController()];
    const failing = queue.run('a', 10, () => Promise.reject(new Error('failed')));
    const waiting = queue.enter('b', 10, gone.signal);
    gone.abort(new Error('gone'));
    await Promise.all([expect(waiting).rejects.toThrow('gone'), expect(failing).rejects.toThrow('failed')]);
    expect(await queue.run('b', 10, async () => 'served')).toBe('served');
  });
});

describe('large HTTP bodies', () => {
  async function server(ownRuntime = runtime) {
    const [app, arrived] = [fastify({ forceCloseConnections: true }), []];
    new BodyReader(ownRuntime, budgetsOf(runtime).intake).install(app);
    app.addHook('onRequest', async (each) => void (each.actor = { kind: 'agent', id: each.params.name[0] }));
    app.setErrorHandler((error, _request, reply) => reply.code(error.status).send(error.code));
    app.post('/:name', ({ params }) => (arrived.push(params.name), new Promise(() => {})));
    const url = await app.listen({ host: '127.0.0.1', port: 0 });
    onTestFinished(() => app.close());
    const open = (name, headers = {}) => request(`${url}/${name}`, { method: 'POST', headers }).on('error', () => {});
    return { arrived, open, post: (name, bytes) => open(name).end(Buffer.alloc(bytes)) };
  }

  test('that stall halfway hold up only their own caller', async () => {
    const { arrived, open, post } = await server();
    const stalled = ['a1', 'a2', 'a3'].map((name) => open(name, { 'content-length': 4 * MIB }));
    await Promise.all(stalled.map((each) => new Promise((resolve) => each.write(Buffer.alloc(100_000), resolve))));
    post('b1', 3 * MIB);
    await expect.poll(() => arrived).toEqual(['b1']);
    post('a-small', 100);
    await expect.poll(() => arrived).toEqual(['b1', 'a-small']);
    stalled.forEach((each) => each.destroy());
    post('a4', MIB);
    await expect.poll(() => arrived).toContain('a4');
  });

  test('are refused unseen when their turn does not come', async () => {
    const timers = new Set();
    const setTimer = (ms, fire) =>
      ms < 1000 ? runtime.setTimer(ms, fire) : (timers.add(fire), () => timers.delete(fire));
    const { arrived, post } = await server({ ...runtime, setTimer });
    post('a1', 3 * MIB);
    await expect.poll(() => arrived).toEqual(['a1']);
    timers.clear();
    const refused = ['a2', 'a3'].map((name) => once(post(name, 3 * MIB), 'response'));
    await expect.poll(() => timers.size).toBe(2);
    timers.forEach((fire) => fire());
    expect((await Promise.all(refused)).map(([{ statusCode }]) => statusCode)).toEqual([429, 429]);
    expect(arrived).toEqual(['a1']);
  });
});

describe('a client’s large calls', () => {
  test('go two of the largest at a time, and a call that was aborted never goes', async () => {
    const [calls, running, aborted] = [new LargeCalls(), [], new AbortController()];
    const send = (name, signal) => calls.send(4 * MIB, signal, () => new Promise((end) => running.push({ name, end })));
    const [, , third] = [send('a'), send('b'), send('c', aborted.signal), send('d'), send('e')];
    aborted.abort(new Error('stop'));
    await expect(third).rejects.toThrow('stop');
    running[0].end();
    await expect.poll(() => running.map(({ name }) => name)).toEqual(['a', 'b', 'd']);
  });

  test('fail together in an outage, and not one timeout after another', async () => {
    const calls = new LargeCalls();
    let sent = 0;
    const fail = async () => (sent++, Promise.reject(new PassdownError('timeout', 'No reply')));
    const ends = await Promise.allSettled(Array.from({ length: 50 }, () => calls.send(4 * MIB, undefined, fail)));
    expect(ends.every(({ reason }) => reason.code === 'timeout')).toBe(true);
    expect(sent).toBeLessThanOrEqual(4);
  });
});
