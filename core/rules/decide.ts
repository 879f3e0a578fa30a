import type { Command, CommandType, Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Event } from '../../schemas/events.ts';
import { check, reportOutcome } from '../checks/rules.ts';
import { requestWithPreview } from '../contacts/going-live.ts';
import { CONTACT_RULES } from '../contacts/rules.ts';
import { serviceActor } from '../intake/intake.ts';
import { NotLoaded, type Draft, type State } from '../state.ts';
import { later } from '../time.ts';
import { answer } from './answer.ts';
import { adoptPolicy, applyPolicy, pinInstallation, revokeToken } from './control.ts';
import { fireDeadlines, nextDeadline } from './deadlines.ts';
import { fail } from './endings.ts';
import { claim, heartbeat } from './lease.ts';
import { redeem } from './redeem.ts';
import { pass } from './request.ts';
import { Ruling, type Occasion } from './ruling.ts';
import { startSession } from './session.ts';
import { cancel, decline, reportFailure } from './withdraw.ts';

const KEEP_REPLY_MS = 3_600_000;
/** Keeps a tick's decision within one record. The handoffs that it leaves are still due, so the next tick names them. */
const EVENTS_PER_TICK = 2000;
const FAULT = { code: 'internal_error', message: 'The router could not decide this', retryable: false };

export type Rule<T extends CommandType> = (r: Ruling, command: Command<T>) => Reply;
export type Rules = { [T in CommandType]: Rule<T> };

export const RULES: Readonly<Rules> = {
  'handoff.request': requestWithPreview,
  'handoff.claim': claim,
  'handoff.heartbeat': heartbeat,
  'handoff.answer': answer,
  'handoff.pass': pass,
  'handoff.decline': decline,
  'handoff.fail': reportFailure,
  'handoff.cancel': cancel,
  'handoff.redeem': redeem,
  'check.request': check,
  'outcome.report': reportOutcome,
  ...CONTACT_RULES,
  'installation.pin': pinInstallation,
  'policy.apply': applyPolicy,
  'policy.adopt': adoptPolicy,
  'token.revoke': revokeToken,
  'session.start': startSession,
  // Its work is done before it runs: deadlines fire ahead of every command.
  tick: () => ({}),
};

export interface Ruled {
  events: Event[];
  reply: Reply;
  /** The state after the events. */
  state: Draft;
  /** What a rule threw that was no refusal. It is for the router's log, and no part of the decision. */
  fault?: unknown;
}

/** Fires a handoff's due deadlines. If that throws, the handoff fails, so that it cannot hold up the others. */
function catchUp(r: Ruling, request_id: string): unknown {
  const handoff = r.state.get('handoff', request_id);
  const due = handoff && nextDeadline(handoff);
  if (due === undefined || due > r.now) return undefined;
  const subject = { actor: serviceActor('router'), request_id };
  try {
    return r.attempt(subject, fireDeadlines);
  } catch (error) {
    if (error instanceof NotLoaded) throw error;
    r.attempt(subject, (inner) => fail(inner, FAULT));
    return error;
  }
}

/** Stores a command's first reply for its repeats. The router calls it for the decisions that it only reads, too. */
export function rememberReply(state: Draft, id: string, now: string, reply: Reply): void {
  const stored = state.get('reply', id);
  if (stored && stored.keep_until > now) return;
  // A refusal that says when to come back must not outlast that time.
  const pauseSeconds = reply.error?.retry_after_seconds;
  state.set('reply', id, { reply, keep_until: later(now, pauseSeconds ? pauseSeconds * 1000 : KEEP_REPLY_MS) });
}

/** Pure: the same state and occasion give the same events and reply. Throws only what `state` throws. */
export function decide(state: State, occasion: Occasion, rules: Readonly<Rules> = RULES): Ruled {
  const { command, offset, now } = occasion;
  const r = new Ruling(state, occasion, command);
  const stored = state.get('reply', command.id);
  r.emit('command.received', { offset, command });

  let fault: unknown;
  const concerned = command.type === 'tick' ? command.body.request_ids : command.request_id ? [command.request_id] : [];
  for (const request_id of concerned) {
    if (r.events.length < EVENTS_PER_TICK) fault = catchUp(r, request_id) ?? fault;
  }

  let reply: Reply;
  if (stored && stored.keep_until > now) {
    r.emit('command.repeated', {});
    reply = stored.reply;
  } else {
    try {
      reply = r.attempt(command, (inner) => (rules[command.type] as Rule<CommandType>)(inner, command));
    } catch (error) {
      if (error instanceof NotLoaded) throw error;
      if (error instanceof PassdownError) {
        reply = { error: error.toJSON() };
        r.emit('command.refused', { error: error.toJSON() });
      } else {
        [reply, fault] = [{ error: FAULT }, error];
        r.emit('command.faulted', { offset });
      }
    }
    rememberReply(r.state, command.id, now, reply);
  }
  return { events: r.events, reply, state: r.state, fault };
}
