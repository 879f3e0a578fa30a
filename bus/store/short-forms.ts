// Shorter texts for what the store holds most of. Each begins with a character that JSON cannot begin with.
import type { Tables, TaskState } from '../../core/engine/state.ts';

const TASK = '~';
const REPLY = '@';
const TIME_DIGITS = 9;
const ID_DIGITS = 27;
const NO_TIME = new Date(0).toISOString();

/** The length of `shortPlace`'s text. */
export const PLACE_LENGTH = TIME_DIGITS + ID_DIGITS;

const shortTime = (time: string): string => Date.parse(time).toString(36).padStart(TIME_DIGITS, '0');
const longTime = (text: string): string => new Date(parseInt(text.slice(0, TIME_DIGITS), 36)).toISOString();
const shortHex = (hex: string): string => Buffer.from(hex, 'hex').toString('base64url');
const longHex = (text: string): string => Buffer.from(text, 'base64url').toString('hex');

/** A time and a handoff's id, in half the characters. */
export function shortPlace(time: string, requestId: string): string {
  return shortTime(time) + shortHex(requestId.slice('req_'.length));
}

export function longPlace(text: string): [time: string, requestId: string] {
  return [longTime(text), `req_${longHex(text.slice(TIME_DIGITS, PLACE_LENGTH))}`];
}

/** Undefined unless all of the task's handoffs have ended. */
export function shortTask({
  last_hop_hash,
  last_request_id,
  waiting,
  ended_at,
  ...rest
}: TaskState): string | undefined {
  // A field that is added to the row must be added here too.
  rest satisfies Record<string, never>;
  if (waiting.length > 0 || last_hop_hash === null) return undefined;
  return TASK + shortPlace(ended_at ?? NO_TIME, last_request_id) + shortHex(last_hop_hash);
}

export function shortReply({ reply, keep_until, through }: Tables['reply']): string {
  return REPLY + shortTime(keep_until) + JSON.stringify(reply) + (through === undefined ? '' : `,"through":${through}`);
}

/** The JSON of a row, whether or not it is in a short form. */
export function longForm(text: string): string {
  if (text.startsWith(REPLY))
    return `{"reply":${text.slice(1 + TIME_DIGITS)},"keep_until":"${longTime(text.slice(1))}"}`;
  if (!text.startsWith(TASK)) return text;
  const [time, last_request_id] = longPlace(text.slice(1));
  const last_hop_hash = longHex(text.slice(1 + PLACE_LENGTH));
  const ended_at = time === NO_TIME ? undefined : time;
  return JSON.stringify({ last_hop_hash, last_request_id, waiting: [], ended_at } satisfies TaskState);
}
