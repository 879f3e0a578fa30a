// Connections that go silent. Each case waits out real timeouts, so they run side by side.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect as matchers, inject, test } from 'vitest';
import { Passdown } from '../../sdk/index.ts';
import { KafkaPassdown } from '../../sdk/kafka/index.ts';
import { releasedBuild } from '../servers/release.ts';
import { startKafkaProxy, startSilentProxy } from '../servers/silent-proxy.ts';
import { Visitor } from '../support/inbox.ts';
import { aRequest } from '../support/requests.ts';
import { Site } from '../support/site.ts';

const BACK_WITHIN_MS = 15_000;
const POLICY = `
agents: { a: {}, b: { capabilities: [work] } }
humans: { ann: {} }
fallback: { human: ann }`;
const stack = inject('stackEnv');

const someWork = () => aRequest({ handoff_reason: 'tool_failure', capability: 'work' });
const clear = () => ({ answer: { choice: 'clear' } });
const readiness = (site, name = 'all') => site.call('', 'GET', '/readyz', undefined, { url: site.urlOf(name) });
const soon = (promise) => Promise.race([promise, sleep(BACK_WITHIN_MS, 'not within 15 s', { ref: false })]);
const unavailable = (detail) => ({ status: 503, body: { detail: matchers.stringMatching(detail) } });

describe.concurrent('a silent connection', () => {
  const it = test.extend({
    // eslint-disable-next-line no-empty-pattern
    async own({}, use) {
      const parts = [];
      await use(async (starting) => (parts.unshift(await starting), parts[0]));
      for (const part of parts) await (part.stop ? part.stop() : part.close());
    },
  });

  it('to Redis is named and replaced, and so is the subscriber’s alone', async ({ own, expect }) => {
    const url = new URL(stack.PASSDOWN_REDIS_URL);
    const proxy = await own(startSilentProxy(Number(url.port)));
    url.host = proxy.address;
    const site = await own(
      Site.start({ policy: POLICY, cluster: { ...stack, PASSDOWN_REDIS_URL: url.href }, names: ['all'] }),
    );
    const agent = await site.agent('a', 'http');

    proxy.cut();
    await expect
      .poll(() => readiness(site), { timeout: BACK_WITHIN_MS })
      .toMatchObject(unavailable(/^Redis cannot be reached: no answer/));
    expect(await site.post('agent:a', '/v1/handoffs', aRequest())).toMatchObject(unavailable(/Redis: no answer/));
    proxy.heal();
    expect(await soon(agent.request(aRequest()))).toMatchObject({ terminal: false });
    await expect.poll(() => readiness(site)).toMatchObject({ status: 200 });
    expect(site.logs()).toMatch(/"warn".*no answer in 4 s.*cannot reach Redis/);

    const recoveries = () => site.logs().match(/"notices".*Redis answers again/g).length;
    const before = recoveries();
    proxy.cut({ only: (opening) => opening.includes('subscribe') });
    proxy.heal();
    expect(proxy.silenced()).toBe(1);
    await expect.poll(recoveries, { timeout: BACK_WITHIN_MS }).toBe(before + 1);
    expect(proxy.silenced()).toBe(0);
    // Only a connection that has subscribed again can be picked so.
    await expect
      .poll(() => (proxy.cut({ only: (opening) => opening.includes('subscribe') }), proxy.silenced()))
      .toBe(1);
    proxy.heal({ resume: true });
  });

  it('to Kafka makes every kind of process unready, until it heals', async ({ own, expect }) => {
    const proxy = await own(startKafkaProxy(stack.PASSDOWN_KAFKA_BROKERS.split(',')));
    const names = ['gateway', 'router', 'ledger', 'notifier'];
    const site = await own(
      Site.start({ policy: POLICY, cluster: { ...stack, PASSDOWN_KAFKA_BROKERS: proxy.address }, names }),
    );
    const [source, solver] = [await site.agent('a', 'http'), await site.agent('b')];
    solver.work(clear);
    await source.handoff(someWork());

    proxy.cut();
    const refused = site.post('agent:a', '/v1/handoffs', aRequest());
    const all = () => Promise.all(names.map((name) => readiness(site, name)));
    await expect
      .poll(all, { timeout: BACK_WITHIN_MS, interval: 500 })
      .toMatchObject(names.map(() => unavailable(/^Kafka cannot be reached/)));
    expect(await refused).toMatchObject(unavailable(/could not be written to the log \(Kafka did not answer/));
    expect(site.processes.gateway.output()).toMatch(/Kafka did not answer.*cannot write a command to the log/);
    for (const name of names) expect(site.processes[name].output()).toMatch(/"warn".*cannot reach Kafka/);

    proxy.heal();
    expect(await soon(source.handoff(someWork()))).toMatchObject({ choice: 'clear' });
    await expect.poll(all, { timeout: BACK_WITHIN_MS }).toMatchObject(names.map(() => ({ status: 200 })));
    await expect.poll(proxy.silenced, { timeout: BACK_WITHIN_MS }).toBe(0);
  });

  it('of the Kafka client is replaced', async ({ own, expect }) => {
    const site = await own(Site.start({ policy: POLICY, cluster: stack, names: ['all'] }));
    const proxy = await own(startKafkaProxy(stack.PASSDOWN_KAFKA_BROKERS.split(',')));
    const client = (agent) => own(new KafkaPassdown({ agent, brokers: proxy.address.split(','), prefix: site.prefix }));
    const [source, solver] = [await client('a'), await client('b')];
    solver.work(clear);
    await source.handoff(someWork());
    const { request_id } = await source.request(aRequest());
    const waiting = source.result(request_id);
    await source.get(request_id);

    proxy.cut();
    await site.act('human:ann', 'answer', request_id, { choice: 'report' });
    proxy.heal();
    const both = Promise.all([waiting, source.handoff(someWork())]);
    expect(await soon(both)).toMatchObject([{ choice: 'report' }, { choice: 'clear' }]);
    await expect.poll(proxy.silenced, { timeout: BACK_WITHIN_MS }).toBe(0);
  });

  it.for(['today’s', 'the released'])(
    'to %s gateway holds up no call, batch, wait or claim',
    async (which, { own, expect }) => {
      const build = which === 'the released' ? await releasedBuild() : undefined;
      const site = await own(Site.start({ policy: POLICY, build }));
      const proxy = await own(startSilentProxy(site.ports.all));
      const client = (agent) =>
        own(new Passdown({ url: `http://${proxy.address}`, token: site.token(`agent:${agent}`) }));
      const [source, solver] = [await client('a'), await client('b')];
      solver.work(clear);
      // Several connections are left idle, and each will be dead.
      await Promise.all([1, 2, 3, 4, 5, 6].map(() => source.preview(aRequest())));
      await source.handoff(someWork());
      const { request_id } = await source.request(aRequest());
      const waiting = source.result(request_id);
      await source.get(request_id);
      await source.get(request_id);

      proxy.cut();
      await site.act('human:ann', 'answer', request_id, { choice: 'report' });
      const batch = Promise.all([source.request(aRequest()), source.request(aRequest())]);
      // Today's gateway gives this one to the silent claim, and must give it again before its lease of a minute ends.
      const claimed = build ? undefined : await site.request('a', someWork());
      proxy.heal();
      const calls = [waiting, batch, source.handoff(someWork()), claimed && source.result(claimed.request_id)];
      expect(await soon(Promise.all(calls))).toMatchObject([
        { choice: 'report' },
        [{ terminal: false }, { terminal: false }],
        { choice: 'clear' },
        claimed && { choice: 'clear' },
      ]);
    },
  );

  it('to a gateway that stays silent is followed by one new connection after another', async ({ own, expect }) => {
    const site = await own(Site.start({ policy: POLICY }));
    const proxy = await own(startSilentProxy(site.ports.all));
    const solver = await own(new Passdown({ url: `http://${proxy.address}`, token: site.token('agent:b') }));
    proxy.cut();
    solver.work(clear);
    // A worker has one claim at a time, so these are questions to the gateway. None waits for the one before to fail.
    await expect.poll(proxy.silenced).toBeGreaterThan(1);
    proxy.heal();
    const source = await site.agent('a');
    expect(await soon(source.handoff(someWork()))).toMatchObject({ choice: 'clear' });
    await expect.poll(proxy.silenced).toBe(0);
  });

  it('to the vault costs no lease: the repeat of a claim gets the work', async ({ own, expect }) => {
    const url = new URL(stack.PASSDOWN_VAULT_URL);
    const proxy = await own(startSilentProxy(Number(url.port)));
    url.host = proxy.address;
    const cluster = { ...stack, PASSDOWN_VAULT_URL: url.href };
    const site = await own(Site.start({ policy: `${POLICY}\nvault: {}`, cluster, names: ['all'] }));
    const { request_id } = await site.request('a', someWork());
    // A new process has none of the contents at hand.
    await site.replace('all');
    const claim = () =>
      site.call('agent:b', 'POST', '/v1/claims', { lease_seconds: 3600 }, { headers: { 'idempotency-key': 'one' } });

    proxy.cut();
    await expect.poll(claim).toMatchObject(unavailable(/The vault cannot be reached/));
    proxy.heal();
    await expect.poll(claim, { interval: 500 }).toMatchObject({ body: { claims: [{ handoff: { request_id } }] } });
  });

  it('to the ledger gives 503, whether it is frozen or stops within an answer', async ({ own, expect }) => {
    let proxy;
    const before = async ({ ports, env }) => {
      proxy = await own(startSilentProxy(ports.ledger));
      env.PASSDOWN_LEDGER_URL = `http://${proxy.address}`;
    };
    const site = await own(
      Site.start({ policy: POLICY, cluster: stack, names: ['gateway', 'router', 'ledger'], before }),
    );
    const { task_id } = await site.request('a', aRequest());
    const auditor = await Visitor.with(site.url, { token: site.token('auditor') });
    const ask = (paths) =>
      Promise.all([
        auditor.get(`story?task_id=${task_id}`),
        ...paths.map((path) => site.get('auditor', `/v1/ledger/${path}`)),
      ]);
    const long = [`records?task_id=${task_id}`, `evidence?task_id=${task_id}`];
    const paths = [
      ...long,
      'key',
      'checkpoints',
      'shards/0/records',
      'shards/0/inclusion?seq=0&size=1',
      'shards/0/consistency?from=1&to=1',
    ];
    const expectAll = async (answers, wanted) =>
      expect(await soon(answers)).toMatchObject(Array(wanted.count + 1).fill(wanted.answer));
    const silent = unavailable(/The ledger has not answered for 10 s/);
    await expectAll(ask(paths), { count: paths.length, answer: { status: 200 } });

    proxy.cut({ afterBytes: 600 });
    const partial = ask(long);
    await expect.poll(proxy.silenced).toBe(long.length + 1);
    proxy.heal();
    const { child } = site.processes.ledger;
    child.kill('SIGSTOP');
    try {
      await expectAll(ask(paths), { count: paths.length, answer: silent });
    } finally {
      child.kill('SIGCONT');
    }
    await expectAll(partial, { count: long.length, answer: silent });
    await expectAll(ask(paths), { count: paths.length, answer: { status: 200 } });
  });
});
