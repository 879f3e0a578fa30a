import { once } from 'node:events';
import { simpleParser } from 'mailparser';
import { SMTPServer } from 'smtp-server';

const PASSWORD = 'p@ss:word/1';
const refusal = (responseCode) => Object.assign(new Error('Refused'), { responseCode });

/** A real SMTP server that asks for a password. It knows no `gone@`, and turns `greylisted@` away once. */
export async function startMail({ host = '127.0.0.1', ...options } = {}) {
  const mails = [];
  const tries = [];
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    allowInsecureAuth: true,
    disableReverseLookup: true,
    closeTimeout: 100,
    onAuth: ({ password }, _session, done) =>
      password === PASSWORD ? done(null, { user: 'passdown' }) : done(refusal(535)),
    onRcptTo({ address }, _session, done) {
      const first = !tries.includes(address);
      tries.push(address);
      done(
        address.startsWith('gone@') ? refusal(550) : address.startsWith('greylisted@') && first ? refusal(451) : null,
      );
    },
    onData(stream, { envelope, secure }, done) {
      const recipients = envelope.rcptTo.map(({ address }) => address);
      simpleParser(stream, { skipTextToHtml: true }).then(
        (mail) => (mails.push({ ...mail, recipients, secure }), done()),
        done,
      );
    },
    ...options,
  }).on('error', () => {});
  await once(server.listen(0, host), 'listening');
  return {
    mails,
    tries,
    about: (requestId) => mails.filter(({ messageId }) => messageId.includes(requestId.slice(4))),
    env: {
      PASSDOWN_SMTP_URL: `${options.secure ? 'smtps' : 'smtp'}://passdown:${encodeURIComponent(PASSWORD)}@${host}:${server.server.address().port}`,
      PASSDOWN_EMAIL_FROM: 'Passdown <passdown@example.com>',
    },
    stop: () => server.close(),
  };
}
