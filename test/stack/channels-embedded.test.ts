import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { messagesSuite } from '../suites/messages.ts';
import { twilioSuite } from '../suites/twilio.ts';
import { codeIn, first, linkIn, People, submit } from '../support/people.ts';

let people;
beforeAll(async () => void (people = await People.start()), 120_000);
afterAll(() => people?.stop());

twilioSuite(() => people);
messagesSuite(() => people);

describe.concurrent('contacts', () => {
  test('go from nothing to a test message on the command line', async () => {
    const person = await people.add(['sms'], { consent: false });
    const contact = (verb, ...rest) => people.site.cli(person.who, ['contact', verb, person.name, 'sms', ...rest]);
    expect(await contact('test')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('enroll, verify and consent'),
    });
    expect(await contact('enroll')).toMatchObject({ code: 0, stdout: expect.stringContaining('contact verify') });
    const code = codeIn(await people.end('sms').note(person));
    expect((await contact('verify', `${code.slice(0, 3)} ${code.slice(3)}`)).code).toBe(0);
    expect((await contact('consent')).stdout).toMatch(/sms +•••\d\d +consented +can be used/);
    expect(await contact('test')).toMatchObject({ code: 0, stdout: expect.stringContaining('was sent') });
  });

  test('say on the command line why a test message did not arrive', async () => {
    const { who, name } = await people.add(['email'], { contacts: { email: 'gone@example.org' } });
    const { code, stdout } = await people.site.cli(who, ['contact', 'test', name, 'email']);
    expect([code, stdout]).toEqual([1, expect.stringContaining('Not delivered: unusable (bounced)')]);
  });

  test('are the person’s own: no agent, other person or admin can consent for them', async () => {
    const [person, other] = [await people.add(['email']), await people.add(['email'])];
    const path = `/v1/contacts/${person.name}`;
    for (const who of ['agent:a', other.who, 'admin'])
      expect((await people.site.post(who, `${path}/consent`, { channel: 'email' })).status).toBe(403);
    for (const who of ['agent:a', other.who]) expect((await people.site.get(who, path)).status).toBe(403);
  });

  test('are not verified by a wrong code, or by another channel’s', async () => {
    const person = await people.add(['sms', 'email'], { consent: false });
    for (const channel of ['sms', 'email']) await person.act('enroll', channel);
    const [right, other] = [
      codeIn(await people.end('sms').note(person)),
      codeIn(await people.end('email').note(person)),
    ];
    const wrong = other === right ? right.replace(/.$/, (digit) => String((+digit + 1) % 10)) : other;
    expect((await person.act('verify', 'sms', wrong)).body).toMatchObject({ code: 'wrong_code' });
    expect((await person.act('consent', 'sms')).body).toMatchObject({ code: 'contact_not_ready' });
  });

  test('show in `send --preview`, masked', async () => {
    const person = await people.add(['phone'], { consent: false });
    writeFileSync(join(people.site.folder, 'request.json'), JSON.stringify(person.request()));
    const { stdout } = await people.site.cli('agent:a', ['send', 'request.json', '--preview']);
    expect(stdout).toMatch(/^prv_[^]*•••[^]*automated call[^]*I close the alert[^]*expires[^]*one real call/);
  });
});

test('no address, code, link or credential is in the ledger or the log', async () => {
  const written = JSON.stringify(await people.site.verifiedEvents()) + people.site.logs();
  expect(written).toContain('contact.consented');
  expect(written).not.toMatch(/\+1\d{10}|@example\.|U0MEMBER|U0UNLISTED|code is \d|answer\/msg_|fake-auth-token|xoxb/);
});

test('after every service is killed, the old link works and the deadline fires', async () => {
  const person = await people.add(['email']);
  const [kept, due] = [await person.ask(), await person.ask({ expires_in_seconds: 1.5 })];
  const link = linkIn(await first(() => people.mail.about(kept)));
  await people.site.restart();
  expect((await submit(link, { choice: '1' })).status).toBe(200);
  expect((await people.site.read(kept)).choice).toBe('report');
  await people.until(due, 'expired');
});
