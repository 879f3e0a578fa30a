// Any router may append to `events`. The first record that extends the chain wins, and every reader agrees on which.
import { isAscii, isUtf8 } from 'node:buffer';
import type { Decision, Event } from '../../schemas/events.ts';
import { sha256 } from './canonical.ts';
import { requireKnownVersion } from './versions.ts';

/** The end of a partition's chain of decisions. */
export interface Tip {
  hash: string | null;
  time: string;
  /** The offset of the next command to decide. */
  next_command: number;
}

export const EMPTY_TIP: Readonly<Tip> = { hash: null, time: '1970-01-01T00:00:00.000Z', next_command: 0 };

export interface RawDecision extends Omit<Decision, 'events'> {
  /** Each event's canonical JSON. The ledger keeps these without parsing them. */
  eventTexts: string[];
}

const HASH_MEMBER_LENGTH = '],"hash":"",'.length + 64;

function jsonOf(text: string): Partial<Decision> | null | undefined {
  try {
    return JSON.parse(text) as Partial<Decision> | null;
  } catch {
    return undefined;
  }
}

/**
 * Undefined unless the record is a decision whose hash is right. Throws `Fatal` for one of a newer release: whatever
 * its layout, it is a JSON object with a `v`.
 */
export function readDecision(text: string): RawDecision | undefined {
  const lines = text.split('\n');
  const [head, tail] = [lines[0] as string, lines[lines.length - 1] as string];
  const middle = lines.slice(1, -1);
  const fields = middle.length > 0 ? jsonOf(head + tail) : undefined;
  requireKnownVersion('A decision', fields?.v ?? jsonOf(text)?.v);
  if (!fields || sha256(`${head}${middle.join('')}],${tail.slice(HASH_MEMBER_LENGTH)}`) !== fields.hash)
    return undefined;
  const { events, ...rest } = fields as Decision;
  return { eventTexts: middle.map((line, index) => (index < middle.length - 1 ? line.slice(0, -1) : line)), ...rest };
}

export interface DecisionBytes extends Omit<Decision, 'events'> {
  /** Each event's canonical JSON, as a view of the record. */
  eventBytes: Buffer[];
}

const [NEWLINE, COMMA, BRACKET] = [10, 44, 93];

/** Undefined unless the record is laid out as routers write it, and its hash is right. */
function splitDecision(record: Buffer): DecisionBytes | undefined {
  const [headEnd, tailStart] = [record.indexOf(NEWLINE), record.lastIndexOf(NEWLINE) + 1];
  const afterHash = tailStart + HASH_MEMBER_LENGTH;
  if (tailStart - 1 === headEnd || !isUtf8(record) || !isAscii(record.subarray(tailStart, afterHash))) return undefined;
  const fields = jsonOf(record.toString('utf8', 0, headEnd) + record.toString('utf8', tailStart));
  if (!fields?.v || afterHash > record.length) return undefined;
  requireKnownVersion('A decision', fields.v);
  const hashed = Buffer.from(record);
  const eventBytes: Buffer[] = [];
  let length = headEnd;
  for (let start = headEnd + 1, end; start < tailStart; start = end + 1) {
    end = record.indexOf(NEWLINE, start);
    const last = end === tailStart - 1;
    if (!last && record[end - 1] !== COMMA) return undefined;
    eventBytes.push(record.subarray(start, last ? end : end - 1));
    hashed.copyWithin(length, start, end);
    length += end - start;
  }
  hashed[length++] = BRACKET;
  hashed[length++] = COMMA;
  hashed.copyWithin(length, afterHash);
  if (sha256(hashed.subarray(0, length + record.length - afterHash)) !== fields.hash) return undefined;
  return Object.assign(fields as Decision, { eventBytes });
}

/** As `readDecision`, without turning events into strings. That function judges every unusual record, so both agree. */
export function readDecisionBytes(record: Buffer): DecisionBytes | undefined {
  const split = splitDecision(record);
  if (split) return split;
  const decision = readDecision(record.toString());
  return decision && { ...decision, eventBytes: decision.eventTexts.map((text) => Buffer.from(text)) };
}

export function parseEvents({ eventTexts, ...rest }: RawDecision): Decision {
  return { events: eventTexts.map((text) => JSON.parse(text) as Event), ...rest };
}

/**
 * The text of a `command.received` event without the command's members from `body` up to `id`. It is cut by the order of
 * canonical JSON, in which nothing before the body or after `intake_at` has keys that a caller chose.
 */
function withoutBody(quote: string): string {
  const data = quote.indexOf('"data":');
  if (!quote.startsWith('"data":{"command":', data)) return quote;
  const rest = quote.slice(quote.lastIndexOf(',"id":"', quote.lastIndexOf('","intake_at":"')));
  // A tick's body names its handoffs.
  return rest.includes('"type":"tick"') ? quote : quote.slice(0, quote.indexOf(',"body":', data)) + rest;
}

/** Enough of a decision for `apply`, which needs no command's body, and so in half the time. */
export function parseEffects(decision: RawDecision): Decision {
  const { eventTexts } = decision;
  return parseEvents({ ...decision, eventTexts: eventTexts.with(0, withoutBody(eventTexts[0] as string)) });
}

/** The events of a decision that is known to have won, without the first, which quotes the command and can be large. */
export function eventsAfterQuote(record: Buffer): Event[] {
  const second = record.indexOf('\n', record.indexOf('\n') + 1);
  return JSON.parse(`[${record.toString('utf8', second, record.lastIndexOf('\n'))}]`) as Event[];
}

export function extendsChain(tip: Tip, { prev_hash, command_offset }: Omit<Decision, 'events'>): boolean {
  return prev_hash === tip.hash && command_offset >= tip.next_command;
}

export function tipAfter({ hash, time, command_offset }: Omit<Decision, 'events'>): Tip {
  return { hash, time, next_command: command_offset + 1 };
}
