import type { AgentRecord } from '../../schemas/topics.ts';

type View = NonNullable<AgentRecord['handoff']>;

/** Several signers can each give a large output, which the handoff's own limit does not bound. */
function withoutCopies({ proposal, requested_action, signoffs, ...rest }: View): View {
  return { ...rest, signoffs: signoffs?.map(({ output, ...signoff }) => signoff) };
}

/** What is left is at most three bodies: the request, an edited action and the answer. */
function withoutContexts({ signoffs, contacts, pointers, answer_context, hops, ...rest }: View): View {
  return { ...rest, hops: hops.map(({ context, ...hop }) => hop) };
}

/** A sixteenth of the limit is left for framing. */
export function fitsInRecord(text: string, maxRecordBytes: number): boolean {
  const room = maxRecordBytes - maxRecordBytes / 16;
  return text.length * 3 < room || Buffer.byteLength(text) < room;
}

/**
 * A record that the broker refused could never be delivered, so one that is too large goes without some parts. They can
 * still be read over HTTP.
 */
export function recordText(record: AgentRecord, maxRecordBytes: number): string {
  let text = JSON.stringify(record);
  let { handoff } = record;
  for (const trim of [withoutCopies, withoutContexts]) {
    if (!handoff || fitsInRecord(text, maxRecordBytes)) break;
    handoff = trim(handoff);
    text = JSON.stringify({ ...record, handoff });
  }
  return text;
}
