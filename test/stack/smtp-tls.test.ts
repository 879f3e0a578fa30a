// The mail server is on 127.0.0.2, which the notifier treats as another machine.
import { readFileSync, rmSync } from 'node:fs';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { loopbackCertificate } from '../servers/certificate.ts';
import { startMail } from '../support/mail.ts';
import { scratch, Site } from '../support/site.ts';

const POLICY = 'agents: { a: {} }\nhumans: { ann: { contacts: { email: ann@example.com } } }';
const folder = scratch();
const { certFile, keyFile } = await loopbackCertificate(folder);
const STARTTLS = { cert: readFileSync(certFile), key: readFileSync(keyFile), disabledCommands: [] };
const FROM_THE_START = { ...STARTTLS, secure: true };
const TRUSTING = { NODE_EXTRA_CA_CERTS: certFile };
afterAll(() => rmSync(folder, { recursive: true }));

async function sendTest(options, env) {
  const mail = await startMail({ host: '127.0.0.2', ...options });
  onTestFinished(() => mail.stop());
  const site = await Site.start({
    policy: POLICY,
    env: ({ url }) => ({ ...mail.env, ...env, PASSDOWN_PUBLIC_URL: url }),
  });
  onTestFinished(() => site.stop());
  return { mail, ...(await site.cli('human:ann', ['contact', 'test', 'ann', 'email'])) };
}

test.each([
  ['STARTTLS', STARTTLS],
  ['TLS from the start', FROM_THE_START],
])('mail goes out with %s', async (_name, options) => {
  const { mail, code } = await sendTest(options, TRUSTING);
  expect(code).toBe(0);
  expect(mail.mails).toMatchObject([{ recipients: ['ann@example.com'], secure: true }]);
});

test.each([
  ['offers no TLS', {}, TRUSTING],
  ['has an untrusted certificate for STARTTLS', STARTTLS, {}],
  ['has an untrusted certificate from the start', FROM_THE_START, {}],
])('a server that %s never gets the password', async (_name, options, env) => {
  const onAuth = vi.fn((_login, _session, done) => done(null, { user: 'passdown' }));
  const { code, stdout } = await sendTest({ ...options, onAuth }, env);
  expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining('failed (tls_failed)') });
  expect(onAuth).not.toHaveBeenCalled();
});
