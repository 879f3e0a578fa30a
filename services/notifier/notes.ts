// Sends verification codes and test messages. The person has just asked for one, so quiet hours and caps do not apply.
import type { Note } from '../../core/contacts/person.ts';
import { timeAt } from '../../core/time.ts';
import { tellRouter, type Reach } from './attempt.ts';
import type { Delivery } from './channels/channel.ts';
import { noteIdOf, type NoteName } from './ids.ts';
import { noteText } from './message.ts';

export interface WantedNote {
  name: NoteName;
  digest: string;
  note: Note;
}

async function deliver(reach: Reach, { name, digest, note }: WantedNote, signal: AbortSignal): Promise<Delivery> {
  const sender = reach.senders[name.channel];
  if (!sender?.sendNote || !reach.codeOf) return { outcome: 'unusable', detail: 'channel_not_set_up' };
  const address = await reach.addressOf(digest);
  if (!address) return { outcome: 'unusable', detail: 'address_unknown' };
  if (note.expires_at <= timeAt(reach.bus.runtime.now())) return { outcome: 'unusable', detail: 'expired' };
  const text = noteText(note, reach.codeOf(note.id));
  return sender.sendNote(address, { id: noteIdOf(name), human: name.human, text }, signal);
}

export async function sendNote(reach: Reach, wanted: WantedNote, signal: AbortSignal): Promise<Delivery> {
  await tellRouter(reach.bus, signal, { type: 'note.request', body: wanted.name });
  const { outcome, detail } = await deliver(reach, wanted, signal);
  await tellRouter(reach.bus, signal, { type: 'note.report', body: { ...wanted.name, outcome, detail } });
  return { outcome, detail };
}
