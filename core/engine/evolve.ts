import type { Action } from '../../schemas/bodies.ts';
import type { Event } from '../../schemas/events.ts';
import type { TerminalStatus } from '../../schemas/statuses.ts';
import { evolveActivity } from '../autonomy/activity.ts';
import { evolveAutonomy, isAutonomyEvent } from '../autonomy/evolve.ts';
import { callbackAfter, callbackOwedAt } from '../callbacks/state.ts';
import { evolveAllowance } from '../checks/allowance.ts';
import { evolveChecks } from '../checks/state.ts';
import { evolvePerson, isPersonEvent } from '../contacts/person.ts';
import { evolveAttempts, isAttemptEvent, lapseAttempts } from '../contacts/state.ts';
import { evolveLoad } from '../handoffs/load.ts';
import { membersAfter } from '../installation/member-state.ts';
import { absencesAfter, suspensionsAfter } from '../installation/suspension-state.ts';
import { evolveCustody } from '../vault/custody.ts';
import { rowWith } from './handoff-row.ts';
import { merged } from './merged.ts';
import { revisionsAfter } from './revisions.ts';
import { revisionOf, Draft, type HandoffState, type TaskState } from './state.ts';

/**
 * Replaces a handoff's action. Wording that was written for the old action is dropped, so that it cannot lead a person
 * to sign the new one.
 */
function replacement(handoff: HandoffState, action: Action, action_hash?: string): Partial<HandoffState> {
  const { name = action.name } = handoff.action ?? {};
  return {
    action,
    action_hash,
    title: name === action.name ? handoff.title : `${action.name} in place of ${name}`,
    question: action_hash === handoff.action_hash ? handoff.question : undefined,
    safe_default: undefined,
    proposal: undefined,
    signoffs: [],
  };
}

function changeOf(state: Draft, handoff: HandoffState, event: Event): Partial<HandoffState> | undefined {
  switch (event.type) {
    case 'handoff.passed': {
      const { handoff_reason, capability, action, action_hash, bytes } = event.data;
      const safe_default = handoff_reason === 'irreversible_action' ? undefined : handoff.safe_default;
      const replaced = action && replacement(handoff, action, action_hash);
      return { handoff_reason, capability, bytes, safe_default, ...replaced };
    }
    case 'hop.added': {
      const { hop, step, context, next_steps, step_deadline, remind_at, expires_at, lease } = event.data;
      const waitsFor = hop.transfer_mode === 'supervised' ? 'awaiting_signoff' : 'awaiting_human';
      return {
        status: hop.target_type === 'agent' ? 'queued' : waitsFor,
        hops: [...handoff.hops, { hop, step, context, deadline: step.calendar && step_deadline }],
        next_steps,
        step_deadline,
        remind_at,
        reminders: undefined,
        expires_at,
        lease: lease === undefined ? undefined : { token: lease },
        routed_under: event.rules_version > 1 ? revisionOf(state) : undefined,
      };
    }
    case 'step.ended':
      return event.data.why === 'deadline' ? lapseAttempts(handoff, event) : undefined;
    case 'lease.granted': {
      const { lease, expires_at, lease_ms } = event.data;
      return { status: 'claimed', lease: { token: lease, expires_at, lease_ms } };
    }
    case 'lease.lapsed': {
      const token = event.data.next_lease;
      return { status: 'queued', lease: token === undefined ? undefined : { token } };
    }
    case 'proposal.made':
      return { proposal: event.data };
    case 'action.edited':
      return { action: event.data.action, action_hash: event.data.action_hash, signoffs: [] };
    case 'signoff.added':
      return { signoffs: [...handoff.signoffs.filter(({ human }) => human !== event.data.human), event.data] };
    case 'signoff.voided':
      return {
        signoffs: handoff.signoffs.map((own) => (own.human === event.data.human ? { ...own, void: true } : own)),
      };
    case 'contacts.withheld':
      return { withheld_hop: handoff.hops.length - 1 };
    case 'message.added': {
      const { from, from_kind, text, reply_to, bytes } = event.data;
      return { bytes, messages: [...(handoff.messages ?? []), { from, from_kind, text, at: event.at, reply_to }] };
    }
    case 'action.judged':
      return { judged: event.data };
    case 'handoff.completed':
    case 'handoff.declined':
    case 'handoff.unanswered':
    case 'handoff.expired':
    case 'handoff.cancelled':
    case 'handoff.failed': {
      const status = event.type.slice('handoff.'.length) as TerminalStatus;
      const ended_under = state.get('suspensions', '')?.version;
      const lapsed = status === 'expired' ? lapseAttempts(handoff, event) : undefined;
      return {
        status,
        ending: event.data,
        ended_under,
        callback: callbackOwedAt(state, handoff, event.at),
        lease: undefined,
        step_deadline: undefined,
        next_steps: [],
        ...lapsed,
      };
    }
    case 'callback.postponed':
      return { callback: callbackAfter(event) };
    case 'callback.delivered':
    case 'callback.abandoned':
      return { callback: undefined };
    case 'approval.redeemed':
      return { redemption: { key: event.data.redemption_key, at: event.at } };
    default:
      return isAttemptEvent(event) ? evolveAttempts(handoff, event) : undefined;
  }
}

function countWaiting(waiting: TaskState['waiting'], agent: string, change: number): TaskState['waiting'] {
  const open = (waiting.find(([name]) => name === agent)?.[1] ?? 0) + change;
  const others = waiting.filter(([name]) => name !== agent);
  return open > 0 ? [...others, [agent, open]] : others;
}

function accept(state: Draft, { request_id = '', task_id = '', actor, at, data }: Event<'handoff.accepted'>): void {
  const task = state.get('task', task_id);
  state.set(
    'handoff',
    request_id,
    rowWith(data, {
      request_id,
      task_id,
      source_agent: actor.id,
      previous_in_task: task?.last_request_id,
      status: 'accepted' as const,
      accepted_under: state.get('suspensions', '')?.version,
      created_at: at,
      updated_at: at,
      hops: [],
      next_steps: [],
      signoffs: [],
      attempts: [],
    }),
  );
  state.set('task', task_id, {
    last_hop_hash: task?.last_hop_hash ?? null,
    last_request_id: request_id,
    waiting: countWaiting(task?.waiting ?? [], actor.id, 1),
  });
}

function evolveHandoff(state: Draft, event: Event): void {
  const handoff = event.request_id === undefined ? undefined : state.get('handoff', event.request_id);
  const change = handoff && changeOf(state, handoff, event);
  if (!change) return;
  const changed: HandoffState = rowWith(handoff, change);
  changed.updated_at = event.at;
  if (change.ending) changed.ended_at = event.at;
  if (change.signoffs) changed.revisions = revisionsAfter(handoff, event);
  state.set('handoff', handoff.request_id, changed);
  if (event.type !== 'hop.added' && !change.ending) return;
  evolveLoad(state, event, handoff, changed);
  const task = state.get('task', handoff.task_id) as TaskState;
  state.set(
    'task',
    handoff.task_id,
    event.type === 'hop.added'
      ? { ...task, last_hop_hash: event.data.hop.hash }
      : merged(task, {
          waiting: countWaiting(task.waiting, handoff.source_agent, -1),
          ended_at: event.rules_version > 1 ? event.at : undefined,
        }),
  );
}

/**
 * A handoff's row from its own events alone. It lacks what comes from other rows, and each such field must be kept in
 * the handoff's tombstone (`bus/store/tombstones.ts`).
 */
export function handoffAfter(requestId: string, events: Event[]): HandoffState | undefined {
  const state = new Draft();
  for (const event of events) {
    if (event.type === 'handoff.accepted') accept(state, event);
    else evolveHandoff(state, event);
  }
  return state.get('handoff', requestId);
}

/** Applies one event to the state. It validates nothing: whatever is in the log has happened. */
export function evolve(state: Draft, event: Event): void {
  if (isAutonomyEvent(event)) return evolveAutonomy(state, event);
  evolveActivity(state, event);
  switch (event.type) {
    case 'installation.pinned':
      if (event.data.rules_version) state.set('rules', '', { version: event.data.rules_version });
      return state.set('installation', '', event.data);
    case 'rules.upgraded':
      return state.set('rules', '', { version: event.data.version });
    case 'policy.changed':
      return state.set('policy', '', event.data);
    case 'token.revoked':
      return state.set('revoked', event.data.token_id, { at: event.at });
    case 'agent.suspended':
    case 'agent.resumed':
    case 'person.suspended':
    case 'person.resumed':
      return state.set('suspensions', '', suspensionsAfter(state.get('suspensions', ''), event));
    case 'absence.set':
    case 'absence.ended':
      return state.set('suspensions', '', absencesAfter(state.get('suspensions', ''), event));
    case 'suspensions.adopted':
      return state.set('suspensions', '', event.data);
    case 'member.confirmed':
    case 'members.lapsed':
    case 'members.adopted':
      return state.set('members', '', membersAfter(state.get('members', ''), event));
    case 'task.erased':
    case 'task.held':
    case 'task.released':
      return evolveCustody(state, event);
    case 'allowance.used':
      return evolveAllowance(state, event);
    case 'check.made':
    case 'baseline.raised':
      return evolveChecks(state, event);
    case 'handoff.accepted':
      return accept(state, event);
    default:
      return isPersonEvent(event) ? evolvePerson(state, event) : evolveHandoff(state, event);
  }
}
