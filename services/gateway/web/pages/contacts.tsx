import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Contact, ContactChannel } from '../../../../schemas/contacts.ts';
import type { Channel } from '../../../../schemas/primitives.ts';
import { useShell } from '../context.ts';
import { useData, useTitle } from '../hooks.ts';
import { Blank, Notice, Pending } from '../parts/states.tsx';

const POLL_MS = 3000;
const NAMES: Record<Channel, string> = {
  phone: 'Phone call',
  sms: 'Text message',
  sip: 'SIP call',
  slack: 'Slack',
  email: 'Email',
  webhook: 'Webhook',
};

function standing({ usable, status }: ContactChannel): [tone: string, label: string, next: string] {
  if (usable) return ['good', 'In use', 'Passdown may reach you here.'];
  if (status === 'revoked') return ['bad', 'Revoked', 'Passdown will not reach you here.'];
  if (status === 'verified')
    return [
      'warn',
      'Verified',
      'If you consent, Passdown may send automated calls or texts to this address. You can revoke that at any time.',
    ];
  if (status === 'code_sent') return ['warn', 'Code sent', 'Enter the six digits that come by this channel.'];
  return ['', 'Not verified', 'Verify that this address is yours before it is used.'];
}

function ChannelCard({ contact, reload }: { contact: ContactChannel; reload(): void }): VNode {
  const { api } = useShell();
  const { channel, label, status, usable, needs_consent, code_expires_at, last_message: last } = contact;
  const [code, setCode] = useState('');
  const [problem, setProblem] = useState<string>();
  const [busy, setBusy] = useState(false);
  const send = (verb: string, more = {}): void => {
    if (busy) return;
    setBusy(true);
    void api
      .post(`contacts/${verb}`, { channel, ...more })
      .then(
        () => setProblem(undefined),
        (error: Error) => setProblem(error.message),
      )
      .finally(() => (setBusy(false), setCode(''), reload()));
  };
  const button = (verb: string, text: string, kind = ''): VNode => (
    <button type="button" class={`button ${kind}`} onClick={() => send(verb)}>
      {text}
    </button>
  );
  const [tone, word, next] = standing(contact);
  const mayConsent = !usable && (status === 'verified' || !needs_consent);
  return (
    <section class="card padded contact" aria-label={NAMES[channel]}>
      <div class="spread">
        <h2>
          {NAMES[channel]} <span class="muted">{label}</span>
        </h2>
        <span class={`tag ${tone}`}>{word}</span>
      </div>
      <p class="muted">{next}</p>
      {last && (
        <p class="hint">
          Last {last.purpose === 'code' ? 'code' : 'test message'}:{' '}
          {[last.status, last.detail].filter(Boolean).join(', ')}
        </p>
      )}
      {problem && <Notice tone="bad">{problem}</Notice>}
      {code_expires_at && (
        <form class="buttons" onSubmit={(event) => (event.preventDefault(), send('verify', { code }))}>
          <input
            aria-label="Code"
            placeholder="123456"
            inputMode="numeric"
            autocomplete="one-time-code"
            required
            value={code}
            onInput={(event) => setCode(event.currentTarget.value)}
          />
          <button class="button primary">Verify</button>
        </form>
      )}
      <div class="buttons">
        {mayConsent && button('consent', 'I consent', 'primary')}
        {status !== 'verified' &&
          status !== 'consented' &&
          button('enroll', code_expires_at ? 'Send a new code' : 'Send me a code')}
        {usable && button('test', 'Send a test')}
        {status !== 'revoked' && button('revoke', 'Revoke', 'quiet')}
      </div>
    </section>
  );
}

export function ContactsPage(): VNode {
  useTitle('Contacts');
  const { data, error, reload } = useData<Contact>('contacts');
  // The live stream speaks only of handoffs, and a code's delivery or a STOP should show too.
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), POLL_MS);
    return () => clearInterval(timer);
  }, []);
  return (
    <div class="page narrow">
      <div class="page-head">
        <h1>Contacts</h1>
        <p class="muted">How Passdown may reach you. Addresses come from the policy.</p>
      </div>
      {!data && <Pending error={error} />}
      {data?.channels.length === 0 && (
        <Blank
          icon="info"
          title="No addresses"
          text="You find your handoffs in this inbox. An administrator can add an address to the policy."
        />
      )}
      {data?.channels.map((contact) => (
        <ChannelCard key={contact.channel} contact={contact} reload={reload} />
      ))}
    </div>
  );
}
