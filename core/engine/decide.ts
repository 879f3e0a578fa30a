import { declarationOf, type Command, type CommandType, type Reply } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Event } from '../../schemas/events.ts';
import type { Unread } from '../../schemas/vault.ts';
import { AUTONOMY_RULES } from '../autonomy/rules.ts';
import { reportCallback } from '../callbacks/rules.ts';
import { check, reportOutcome } from '../checks/rules.ts';
import { requestWithPreview } from '../contacts/going-live.ts';
import { CONTACT_RULES } from '../contacts/rules.ts';
import { answer } from '../handoffs/answer.ts';
import { fireDeadlines, nextDeadline } from '../handoffs/deadlines.ts';
import { fail } from '../handoffs/endings.ts';
import { claim, heartbeat } from '../handoffs/lease.ts';
import { addMessage } from '../handoffs/messages.ts';
import { reassign } from '../handoffs/reassign.ts';
import { reconsider } from '../handoffs/reconsider.ts';
import { redeem } from '../handoffs/redeem.ts';
import { pass } from '../handoffs/request.ts';
import { cancel, decline, reportFailure } from '../handoffs/withdraw.ts';
import { setAway } from '../installation/absences.ts';
import { MEMBER_RULES } from '../installation/members.ts';
import {
  adoptPolicy,
  applyPolicy,
  issueToken,
  pinInstallation,
  revokeToken,
  upgradeRules,
} from '../installation/rules.ts';
import { startSession } from '../installation/session.ts';
import { SUSPENSION_RULES } from '../installation/suspensions.ts';
import { serviceActor } from '../intake/intake.ts';
import { isSuspended, requireNotSuspended } from '../policy/in-force.ts';
import { requireLiveScope, VAULT_RULES } from '../vault/rules.ts';
import { DecisionBuilder, type CommandContext } from './decision-builder.ts';
import { recordedEvents, withUnread } from './quoting.ts';
import { rememberReply, stillAnswers } from './replies.ts';
import { NotLoaded, revisionOf, type Draft, type State } from './state.ts';
import { setsVersion, upgradeRequired } from './versions.ts';

/** Keeps a tick's decision within one record. The handoffs that it leaves are still due, so the next tick names them. */
const EVENTS_PER_TICK = 2000;
const FAULT = { code: 'internal_error', message: 'The router could not decide this', retryable: false };

export type Rule<T extends CommandType> = (d: DecisionBuilder, command: Command<T>) => Reply;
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
  'handoff.reassign': reassign,
  'handoff.message': addMessage,
  'handoff.redeem': redeem,
  'person.away': setAway,
  'check.request': check,
  'outcome.report': reportOutcome,
  ...AUTONOMY_RULES,
  'callback.report': reportCallback,
  ...CONTACT_RULES,
  ...MEMBER_RULES,
  ...SUSPENSION_RULES,
  ...VAULT_RULES,
  'installation.pin': pinInstallation,
  'rules.upgrade': upgradeRules,
  'policy.apply': applyPolicy,
  'policy.adopt': adoptPolicy,
  'token.issue': issueToken,
  'token.revoke': revokeToken,
  'session.start': startSession,
  // A tick needs no rule: `decide` fires the due deadlines of the handoffs that it names before any rule runs.
  tick: () => ({}),
};

export interface RuleResult {
  events: Event[];
  reply: Reply;
  /** The state after the events. */
  state: Draft;
  /** What a rule threw, other than a refusal. The router logs it, and it is no part of the decision. */
  fault?: unknown;
}

/** Which of a command's handoffs are brought up to date: all, or the first that needs it, or that one fails instead. */
export type Firing = 'all' | 'first' | 'fail';

/**
 * Fires a handoff's due deadlines, and applies what has changed in the policy and the suspensions since its step began.
 * If that throws, the handoff fails, so that it cannot hold up the others.
 */
function bringUpToDate(d: DecisionBuilder, request_id: string, firing: Firing): unknown {
  const handoff = d.state.get('handoff', request_id);
  const due = handoff && nextDeadline(handoff);
  if (!handoff || due === undefined) return undefined;
  const outdated = d.has('steps_with_nobody_are_passed_over') && handoff.routed_under !== revisionOf(d.state);
  const scope = { actor: serviceActor('router'), request_id };
  try {
    if (firing === 'fail' && (due <= d.now || outdated)) throw new Error('Its next step is too large to record');
    if (due <= d.now) d.attempt(scope, fireDeadlines);
    if (outdated) d.attempt(scope, reconsider);
    return undefined;
  } catch (error) {
    if (error instanceof NotLoaded) throw error;
    if (!d.state.get('handoff', request_id)?.ending) d.attempt(scope, (inner) => fail(inner, FAULT));
    return error;
  }
}

/** Pure: the same state and context give the same events and reply. Throws only what `state` throws. */
export function decide(
  state: State,
  context: CommandContext,
  rules: Readonly<Rules> = RULES,
  firing: Firing = 'all',
): RuleResult {
  const { command, offset, now } = context;
  const unread = new Map<string, Unread>();
  const d = new DecisionBuilder(state, { command, offset, now, unread }, command);
  const stored = state.get('reply', command.id);
  d.emit('command.received', { offset, command });

  let fault: unknown;
  const concerned = command.type === 'tick' ? command.body.request_ids : command.request_id ? [command.request_id] : [];
  for (const request_id of concerned) {
    if (d.events.length < (firing === 'all' ? EVENTS_PER_TICK : 2))
      fault = bringUpToDate(d, request_id, firing) ?? fault;
  }

  let reply: Reply;
  // A suspended caller does not get even a stored reply: the repeat of a redemption would let it act.
  const stopped =
    state.get('suspensions', '') && declarationOf(command.type).callers && isSuspended(d.policy, command.actor);
  if (stored && stillAnswers(stored, offset, now) && !stopped) {
    d.emit('command.repeated', {});
    reply = stored.reply;
  } else {
    try {
      if (command.v > d.version && !setsVersion(command)) throw upgradeRequired(command.v, d.version);
      if (stopped) requireNotSuspended(d.policy, command.actor);
      requireLiveScope(d, command);
      reply = d.attempt(command, (inner) => (rules[command.type] as Rule<CommandType>)(inner, command));
    } catch (error) {
      if (error instanceof NotLoaded) throw error;
      if (error instanceof PassdownError) {
        reply = { error: error.toJSON() };
        d.emit('command.refused', { error: error.toJSON() });
      } else {
        [reply, fault] = [{ error: FAULT }, error];
        d.emit('command.faulted', { offset });
      }
    }
    rememberReply(d.state, d.events, reply);
  }
  return { events: withUnread(recordedEvents(d, reply), [...unread.values()]), reply, state: d.state, fault };
}
