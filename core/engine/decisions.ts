// The chain on `events`: how a decision is made from a command record, written, and read back.
import type { Command, QuotedCommand } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Decision, Event } from '../../schemas/events.ts';
import { MIN_RECORD_BYTES, recordLimitOf } from '../../schemas/limits.ts';
import { serviceActor } from '../intake/intake.ts';
import { Canonical, canonical, sha256 } from './canonical.ts';
import { decide, RULES, type Firing, type RuleResult, type Rules } from './decide.ts';
import { evolve } from './evolve.ts';
import { Fatal } from './fatal.ts';
import { rememberReply } from './replies.ts';
import { Draft, NotLoaded, type State } from './state.ts';
import { timeAt } from './time.ts';
import { hasChange, requireKnownVersion, versionInForce } from './versions.ts';
import type { Tip } from './winners.ts';

/** How far the log's clock may run ahead of intake's before it stops counting. */
const MAX_SKEW_MS = 30_000;
/** Room for the log's own framing. */
const FRAMING_BYTES = 64 * 1024;

export interface CommandRecord {
  offset: number;
  timeMs: number;
  text: string;
  /** Undefined for a record that is not a command as intake writes them. */
  command: Command | undefined;
}

export interface Proposed extends Pick<RuleResult, 'state' | 'fault'> {
  decision: Decision;
  /** The record for `events`. */
  text: string;
}

/** Undefined for a record that is no command. Throws `Fatal` for one of a newer release, whatever its layout. */
export function readCommand(text: string): Command | undefined {
  let command: Command;
  try {
    command = JSON.parse(text) as Command;
  } catch {
    return undefined;
  }
  requireKnownVersion('A command', command?.v);
  const ours = text.startsWith('{"actor":{"authenticated_by":') && !text.includes('\n');
  if (!ours || typeof command.id !== 'string' || !command.body || !(Date.parse(command.intake_at) >= 0))
    return undefined;
  if (!(command.v >= 1) || !Object.hasOwn(RULES, command.type)) {
    throw new Fatal('A command is of a type that only a newer release of Passdown knows; upgrade this process');
  }
  return command;
}

function unreadable(state: State, { offset, text }: CommandRecord, at: string): RuleResult {
  const event: Event = {
    type: 'command.faulted',
    at,
    actor: serviceActor('router'),
    policy_hash: state.get('policy', '')?.hash ?? null,
    rules_version: versionInForce(state),
    data: { offset, unreadable_sha256: sha256(text) },
  };
  return { events: [event], reply: {}, state: new Draft(state), fault: new Error('A command record is unreadable') };
}

/**
 * The record is JSON, and canonical but for a line break around each event. Canonical JSON has no line break of its
 * own, so a reader gets each event's canonical text by splitting, and the hashed text by deleting them and `hash`.
 */
function encode(fields: Omit<Decision, 'hash'>, commandText: string): { text: string; hash: string } {
  const { command_offset, events, ...rest } = fields;
  const texts = events.map((event) =>
    canonical(
      event.type === 'command.received' && !event.data.body_omitted
        ? { ...event, data: { ...event.data, command: new Canonical(commandText) } }
        : event,
    ),
  );
  const head = `{"command_offset":${command_offset},"events":[`;
  const tail = canonical(rest).slice(1);
  // Each text is still a tree of small strings. The join walks those once, and the split copies nothing.
  const lines = texts.join(',\n');
  const hash = sha256([head, ...lines.split('\n'), '],', tail].join(''));
  return { hash, text: `${head}\n${lines}\n],"hash":"${hash}",${tail}` };
}

function recorded(result: RuleResult, tip: Tip, record: CommandRecord, time: string): Proposed {
  const fields = {
    v: versionInForce(result.state),
    command_offset: record.offset,
    time,
    prev_hash: tip.hash,
    events: result.events,
    reply: result.reply,
  } as const;
  const { text, hash } = encode(fields, record.text);
  return { decision: { hash, ...fields }, text, state: result.state, fault: result.fault };
}

/**
 * The append time, capped by intake's clock so that no single clock can leap it ahead. It never goes back, and while
 * the wall clocks are behind it, the commands' `not_before` carries it on.
 */
function timeOf(state: State, tip: Tip, command: Command, appendedMs: number): string {
  const appended = timeAt(Math.min(appendedMs, Date.parse(command.intake_at) + MAX_SKEW_MS));
  const time = appended > tip.time ? appended : tip.time;
  const { not_before = time } = command;
  return not_before > time && hasChange(versionInForce(state), 'time_goes_on_after_a_step') ? not_before : time;
}

function fits(state: State, { text }: Proposed): boolean {
  if (text.length * 3 < MIN_RECORD_BYTES - FRAMING_BYTES) return true;
  return Buffer.byteLength(text) <= recordLimitOf(state.get('installation', '')) - FRAMING_BYTES;
}

/** Decides the next command. */
export function propose(state: State, tip: Tip, record: CommandRecord, rules: Readonly<Rules> = RULES): Proposed {
  const { command, offset } = record;
  if (!command) return recorded(unreadable(state, record, tip.time), tip, record, tip.time);
  const now = timeOf(state, tip, command, record.timeMs);
  const result = decide(state, { command, offset, now }, rules);
  try {
    const proposed = recorded(result, tip, record, now);
    if (fits(state, proposed)) return proposed;
    throw new PassdownError('too_large', 'What this would change is too large to record');
  } catch (error) {
    if (error instanceof NotLoaded) throw error;
    // A decision that cannot be written would be retried for ever and stop its partition, so the command is decided
    // again as if its rule had thrown this error.
    const failing = (): never => {
      throw error;
    };
    const again = (firing: Firing): Proposed =>
      recorded(
        decide(state, { command, offset, now }, { ...rules, [command.type]: failing }, firing),
        tip,
        record,
        now,
      );
    const refused = again('all');
    if (fits(state, refused) || !hasChange(versionInForce(state), 'every_decision_fits_its_topic')) return refused;
    // The deadlines that it fires are too much by themselves, as when one contacts every holder of a vast role.
    const fewer = again('first');
    return fits(state, fewer) ? fewer : again('fail');
  }
}

export function commandOf({ events: [first] }: Pick<Decision, 'events'>): QuotedCommand | undefined {
  return first?.type === 'command.received' ? first.data.command : undefined;
}

/** The state after a decision that is in the log, whichever router made it. */
export function apply(state: State, decision: Pick<Decision, 'events' | 'reply'>): Draft {
  const draft = new Draft(state);
  for (const event of decision.events) {
    requireKnownVersion('An event', event.rules_version);
    evolve(draft, event);
  }
  rememberReply(draft, decision.events, decision.reply);
  return draft;
}
