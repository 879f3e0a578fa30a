// Two notifiers on Kafka, killed around Twilio's request, with Redis flushed.
import { Redis } from 'ioredis';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { startRedis } from '../servers/redis.ts';
import { eventually, first, linkIn, People, submit } from '../support/people.ts';

const MOMENTS = ['before', 'during', 'after'];
const NOTIFIERS = ['notifier', 'notifier2'];

export function notifierKillsSuite({ questions, kills }) {
  let people, site, twilio, redis;
  beforeAll(async () => {
    redis = await startRedis();
    const cluster = { ...inject('stackEnv'), PASSDOWN_REDIS_URL: redis.url };
    people = await People.start({ cluster, names: ['gateway', 'ledger', 'router', ...NOTIFIERS] });
    ({ site, twilio } = people);
  });
  afterAll(async () => {
    await people?.stop();
    await redis?.stop();
  });

  async function flush() {
    const client = new Redis(redis.url);
    await client.flushall();
    client.disconnect();
  }

  const readAll = (ids) => Promise.all(ids.map((id) => site.read(id)));

  test('answer links and Slack’s clicks reach a notifier behind the gateway', async () => {
    const [byMail, bySlack] = [await (await people.add(['email'])).ask(), await (await people.add(['slack'])).ask()];
    const link = linkIn(await first(() => people.mail.about(byMail)));
    expect((await fetch(link)).headers.get('content-security-policy')).toContain("default-src 'none'");
    await submit(link, { choice: '1' });
    await people.end('slack').answer(await first(() => people.slack.about(bySlack)), 2);
    expect([
      (await people.until(byMail, 'completed')).choice,
      (await people.until(bySlack, 'completed')).choice,
    ]).toEqual(['report', 'clear']);
  });

  test('the daily cap holds across notifiers, and through a flush', async () => {
    const person = await people.add(['phone'], { human: { max_calls_per_day: 3 } });
    const askAll = () => Promise.all(Array.from({ length: 8 }, () => eventually(() => person.ask())));
    const untilCapped = (ids, count) =>
      eventually(async () =>
        expect((await readAll(ids)).filter(({ contacts }) => contacts[0].detail === 'daily_cap')).toHaveLength(count),
      );
    const ids = await askAll();
    await untilCapped(ids, 5);
    await flush();
    await untilCapped(await askAll(), 8);
    await eventually(() => expect(ids.flatMap(twilio.callsAbout)).toHaveLength(3));
  });

  test(
    `no question rings twice, and each ends: ${questions} questions, ${kills} kills`,
    { timeout: 120_000 + kills * 90_000 },
    async () => {
      const team = [];
      for (let n = 0; n < 4; n++) team.push(await people.add(['phone']));
      const [ids, asked] = [[], []];

      for (let kill = 0; kill < kills; kill++) {
        const moment = MOMENTS[kill % MOMENTS.length];
        let release;
        const killed = new Promise((resolve) => (release = resolve));
        twilio.onCall = () => (moment === 'during' ? killed : undefined);
        twilio.intercept = async ({ sid, requestId }) => {
          if (!sid) asked.push(requestId);
          // The grant is in the log, and Twilio never gets to act on the request.
          return !sid && moment === 'before' ? killed.then(() => ({ status: 503, body: {} })) : undefined;
        };
        const count = Math.round(((kill + 1) * questions) / kills) - ids.length;
        const requests = Array.from({ length: count }, (_, n) => team[n % team.length].request());
        const batch = await Promise.all(
          requests.map(async (request) => (await eventually(() => site.request('a', request))).request_id),
        );
        ids.push(...batch);
        await eventually(() => expect(batch.filter((id) => !asked.includes(id))).toEqual([]));

        await site.kill(...NOTIFIERS);
        release();
        if (kill % 2 === 1) await flush();
        await site.start(...NOTIFIERS);
        // The person answers every other call. The rest ring out, and only a poll or a deadline can tell.
        const calls = batch.flatMap(twilio.callsAbout);
        await eventually(async () => expect((await readAll(batch)).every(({ request_id }) => request_id)).toBe(true));
        await Promise.all(
          calls.map((call, n) => ((n + kill) % 2 ? (call.status = 'no-answer') : call.play(['1', '2', '7']))),
        );
      }

      await expect
        .poll(async () => (await readAll(ids)).filter(({ terminal }) => !terminal).length, {
          interval: 1000,
          timeout: 120_000,
        })
        .toBe(0);
      const ended = await readAll(ids);
      expect(asked.toSorted()).toEqual(ids.toSorted());
      expect(Math.max(...ids.map((id) => twilio.callsAbout(id).length))).toBe(1);
      for (const { request_id, status, choice, error, contacts } of ended) {
        const confirmed = twilio.callsAbout(request_id)[0]?.heard.at(-1)?.startsWith('Recorded');
        if (confirmed) expect(choice).toBe('clear');
        else if (status === 'failed') expect([error.may_have_contacted, contacts[0].status]).toEqual([true, 'unknown']);
        else expect(status).toBe('unanswered');
      }
      const tally = {};
      for (const { status } of ended) tally[status] = (tally[status] ?? 0) + 1;
      console.log(`${ids.length} questions, ${ids.flatMap(twilio.callsAbout).length} calls`, tally);
      expect(tally.completed).toBeGreaterThan(0);
      const grants = (await site.verifiedEvents()).filter(
        ({ type, request_id }) => type === 'attempt.granted' && ids.includes(request_id),
      );
      expect(grants).toHaveLength(questions);
    },
  );
}
