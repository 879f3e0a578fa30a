// What every channel must do. `people()` gives the running installation.
import { describe, expect, test } from 'vitest';
import { eventually, first } from '../support/people.ts';
import { PAYMENT, QUESTION } from '../support/requests.ts';

const MARKUP = '<b>&amp;</Say><Dial>1</Dial> <!channel> *x*';
const HOSTILE = `\u001b[31mred\u001b[0m\u0000\u0007\u202e ${MARKUP}\r\nBcc: other`;

export function channelContract(channel, people) {
  const asked = async (fields = {}, options = {}) => {
    const person = await people().add([channel], options);
    const id = await person.ask(fields);
    const end = people().end(channel);
    return { person, id, end, site: people().site, sent: await first(() => end.sent(id)) };
  };

  describe.concurrent(`the contract, by ${channel}`, () => {
    test('carries the title, the summary and the question, and nothing else of the context', async () => {
      const trace = [{ kind: 'thought', output: 'HIDDEN' }];
      const { end, sent } = await asked({ context: { summary: 'The gist', facts: { a: 'HIDDEN' }, trace } });
      const words = await end.read(sent);
      const choices = QUESTION.choices.flatMap(({ label, effect }) => [label, effect]);
      for (const part of ['Possible structuring', 'The gist', QUESTION.text, ...choices]) expect(words).toContain(part);
      expect(words).not.toContain('HIDDEN');
    });

    test('leaves the summary out on a cold step', async () => {
      const { end, sent } = await asked({ context: { summary: 'HIDDEN' } }, { step: { mode: 'cold' } });
      expect(await end.read(sent)).not.toContain('HIDDEN');
    });

    test('keeps markup as text, and lets no control character through', async () => {
      const choices = QUESTION.choices.map(({ id }) => ({ id, label: HOSTILE, effect: HOSTILE }));
      const question = { text: HOSTILE, choices };
      const { end, sent } = await asked({ title: HOSTILE, context: { summary: HOSTILE }, question });
      const words = await end.read(sent);
      expect(words).toContain(MARKUP);
      // A webhook is read by a program, which gets the text unchanged.
      if (channel === 'webhook') expect(sent.data).toMatchObject({ title: HOSTILE, question });
      else expect(words).not.toMatch(/[^\P{Cc}\n]|\u202e|\[31m/u);
      if (channel === 'email') expect(sent.headers.has('bcc')).toBe(false);
      if (channel === 'slack') expect(JSON.stringify([sent.text, sent.blocks.at(-1)])).not.toContain('<!channel>');
    });

    test('only points to a supervised handoff, and never shows the action’s arguments', async () => {
      const { end, sent, site, id } = await asked({ question: undefined, action: PAYMENT });
      const words = await end.read(sent);
      expect(words).toMatch(
        channel === 'phone' ? /sign in to your Passdown inbox/ : `${site.url}/inbox/handoffs/${id}`,
      );
      expect(words).not.toMatch(/order:|channels\/answer|Reply \d|Press \d for/);
      expect((await site.read(id)).status).toBe('awaiting_signoff');
    });

    test('is told when the agent cancels', async () => {
      const { end, site, id } = await asked();
      await site.act('agent:a', 'cancel', id);
      await eventually(() => expect(end.told(id)).toBe(true));
    });

    test('sends a test message, and nothing once revoked', async () => {
      const other = channel === 'webhook' ? 'email' : 'webhook';
      const person = await people().add([channel, other]);
      await person.act('test', channel);
      expect(await people().end(channel).note(person)).toContain('This is a test message');
      await eventually(async () =>
        expect((await person.status(channel)).last_message).toEqual({ purpose: 'test', status: 'delivered' }),
      );

      await person.act('revoke', channel);
      const id = await person.ask();
      await people().untilContacts(id, `${channel} unusable revoked`, `${other} delivered`);
      expect(people().end(channel).sent(id)).toEqual([]);
    });

    // A webhook's receiver answers with the person's own token.
    if (channel === 'webhook') return;

    test('brings back a choice, in the person’s name and by this channel', async () => {
      const { end, sent, site, id, person } = await asked();
      await end.answer(sent, 2);
      expect(await people().until(id, 'completed')).toMatchObject({
        choice: 'clear',
        answered_by: { kind: 'human', id: person.name },
        signoffs: [{ channel }],
      });
      const seen = JSON.stringify(await site.read(id, 'agent:a'));
      for (const secret of [person[channel], 'channels/answer']) expect(seen).not.toContain(secret);
      expect(end.sent(id)).toHaveLength(1);
    });

    test('brings back a decline, which ends it', async () => {
      const { end, sent, id } = await asked();
      await end.answer(sent, 0);
      expect((await people().until(id, 'declined')).choice).toBeUndefined();
    });

    test('cannot change an answer that came first elsewhere', async () => {
      const { end, sent, site, id, person } = await asked();
      await site.act(person.who, 'answer', id, { choice: 'report' });
      await end.answer(sent, 2);
      expect((await site.read(id)).choice).toBe('report');
    });

    test('cannot answer once the address is revoked', async () => {
      const { end, sent, site, id, person } = await asked();
      await site.post('admin', `/v1/contacts/${person.name}/revoke`, { channel });
      await end.answer(sent, 1);
      expect((await site.read(id)).status).not.toBe('completed');
    });
  });
}
