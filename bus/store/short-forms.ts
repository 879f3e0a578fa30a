// Shorter texts for what the store holds most of. A row's begins with a character that JSON cannot begin with.
import type { Tables, TaskState } from '../../core/engine/state.ts';
import { timeAt } from '../../core/engine/time.ts';

const TASK = '~';
const REPLY = '@';
const NO_TIME = new Date(0).toISOString();
const TIME_BYTES = 6;
const PLACE_BYTES = TIME_BYTES + 20;
const HASH_BYTES = 32;

/** Where a handoff is in an index. */
export interface Place {
  time: string;
  id: string;
}

function writePlace(bytes: Buffer, at: number, { time, id }: Place): void {
  bytes.writeUIntBE(Date.parse(time), at, TIME_BYTES);
  bytes.write(id.slice('req_'.length), at + TIME_BYTES, 'hex');
}

function readPlace(bytes: Buffer, at: number): Place {
  const time = timeAt(bytes.readUIntBE(at, TIME_BYTES));
  return { time, id: `req_${bytes.toString('hex', at + TIME_BYTES, at + PLACE_BYTES)}` };
}

/** In half the characters, of which none is a slash. */
export function shortPlaces(places: Place[]): string {
  const bytes = Buffer.allocUnsafe(places.length * PLACE_BYTES).fill(0);
  places.forEach((place, index) => writePlace(bytes, index * PLACE_BYTES, place));
  return bytes.toString('base64url');
}

export function longPlaces(text: string): Place[] {
  const bytes = Buffer.from(text, 'base64url');
  return Array.from({ length: bytes.length / PLACE_BYTES }, (_, index) => readPlace(bytes, index * PLACE_BYTES));
}

/** A field that is added to a row fails to compile until its short form has it too. */
type Only<Row, Fields extends keyof Row> = keyof Row extends Fields ? Row : never;

/** Undefined unless all of the task's handoffs have ended. */
export function shortTask(
  task: Only<TaskState, 'last_hop_hash' | 'last_request_id' | 'waiting' | 'ended_at'>,
): string | undefined {
  if (task.waiting.length > 0 || task.last_hop_hash === null) return undefined;
  const bytes = Buffer.allocUnsafe(PLACE_BYTES + HASH_BYTES).fill(0);
  writePlace(bytes, 0, { time: task.ended_at ?? NO_TIME, id: task.last_request_id });
  bytes.write(task.last_hop_hash, PLACE_BYTES, 'hex');
  return TASK + bytes.toString('base64url');
}

export function shortReply({
  reply,
  keep_until,
  through,
}: Only<Tables['reply'], 'reply' | 'keep_until' | 'through'>): string {
  return REPLY + keep_until + JSON.stringify(reply) + (through === undefined ? '' : `,"through":${through}`);
}

/** The JSON of a row, whether or not it is in a short form. */
export function longForm(text: string): string {
  if (text.startsWith(REPLY)) {
    const reply = text.indexOf('{');
    return `{"keep_until":"${text.slice(REPLY.length, reply)}","reply":${text.slice(reply)}}`;
  }
  if (!text.startsWith(TASK)) return text;
  const bytes = Buffer.from(text.slice(TASK.length), 'base64url');
  const { time, id } = readPlace(bytes, 0);
  const last_hop_hash = bytes.toString('hex', PLACE_BYTES);
  const ended_at = time === NO_TIME ? undefined : time;
  return JSON.stringify({ last_hop_hash, last_request_id: id, waiting: [], ended_at } satisfies TaskState);
}
