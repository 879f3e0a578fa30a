// What a partition knows. All of it derives from `events`, so the store that holds it is a cache.
import type { Installation, PolicyVersion, Reply } from '../../schemas/commands.ts';
import type { ContextSource, Ending, EventData } from '../../schemas/events.ts';
import type { Hop, Proposal } from '../../schemas/handoff.ts';
import type { Revision } from '../../schemas/inbox.ts';
import type { Members } from '../../schemas/members.ts';
import type { Message } from '../../schemas/messages.ts';
import type { Step } from '../../schemas/policy.ts';
import type { Status } from '../../schemas/statuses.ts';
import type { Suspensions } from '../../schemas/suspensions.ts';
import type { AutonomyTables } from '../autonomy/rows.ts';
import type { CheckTables } from '../checks/rows.ts';
import type { Attempt, PersonState } from '../contacts/rows.ts';
import { policyInForce, type PolicyInForce } from '../policy/in-force.ts';
import type { VaultTables } from '../vault/rows.ts';

export interface HopEntry {
  hop: Hop;
  step: Step;
  /**
   * Where the hop's context is. One that a command brought is kept as the command's offset, so rows stay small. Only
   * the store leaves it out: each decision quotes its command, so `events` and the ledger hold it too.
   */
  context: ContextSource;
  /** The deadline of a step with a calendar, which its `within` alone does not give. */
  deadline?: string;
}

export interface Lease {
  token: string;
  /** Set once a claim or a heartbeat has made the lease exclusive. */
  expires_at?: string;
  lease_ms?: number;
}

export interface HandoffState extends EventData<'handoff.accepted'> {
  request_id: string;
  task_id: string;
  source_agent: string;
  /** The task's previous handoff, so that a task can be listed without an index. */
  previous_in_task?: string;
  status: Status;
  created_at: string;
  updated_at: string;
  hops: HopEntry[];
  next_steps: Step[];
  step_deadline?: string;
  /** When the current step's next reminder is due, and how many it has had. */
  remind_at?: string;
  reminders?: number;
  lease?: Lease;
  proposal?: Proposal;
  signoffs: EventData<'signoff.added'>[];
  attempts: Attempt[];
  /** The index of the last hop for which `contacts_per_hour` kept anybody from being contacted. */
  withheld_hop?: number;
  messages?: Message[];
  /** The calls that the request's preview showed. */
  previewed?: EventData<'preview.matched'>;
  ending?: Ending;
  /** Absent from the rows that the first release ended. */
  ended_at?: string;
  revisions?: Revision[];
  redemption?: { key: string; at: string };
  /** Set while the source is owed a callback. */
  callback?: { tries: number; due_at: string };
  /** What the policy last said about the action. */
  judged?: EventData<'action.judged'>;
  /** The versions of the suspensions at the request and at the ending. */
  accepted_under?: number;
  ended_under?: number;
  /** The value of `revisionOf` when the current step began. */
  routed_under?: number;
}

export interface TaskState {
  last_hop_hash: string | null;
  last_request_id: string;
  /** The agents that wait on open handoffs in this task, each with how many. */
  waiting: [agent: string, open: number][];
  /** Its last ending under version 2 or later, from which retention counts. */
  ended_at?: string;
}

export interface Load {
  open: number;
  for_people: number;
}

/** How many steps that contact people began in the hour before `until`. */
export interface Interruptions {
  until: string;
  count: number;
}

export interface Tables extends AutonomyTables, CheckTables, VaultTables {
  /** One row, with the id ''. */
  installation: Installation;
  /** One row, with the id ''. */
  policy: PolicyVersion;
  /** One row, with the id ''. Without it, version 1 is in force. */
  rules: { version: number };
  /** One row, with the id ''. */
  suspensions: Suspensions;
  /** One row, with the id ''. */
  members: Members;
  handoff: HandoffState;
  task: TaskState;
  /** By command. `through` is the offset of the last command that it may answer, where there is such a limit. */
  reply: { reply: Reply; keep_until: string; through?: number };
  /** By source agent. */
  load: Load;
  interruptions: Interruptions;
  /** Partition 0 only. */
  revoked: { at: string };
  /** Partition 0 only, by name. */
  person: PersonState;
}
export type Table = keyof Tables;

/** Rows are never changed in place. */
export interface State {
  get<T extends Table>(table: T, id: string): Tables[T] | undefined;
}

const lastKeys = new Map<Table, { id: string; key: string }>();

/**
 * A row's key. The last one of each table is cached: a decision reads one row dozens of times, and a map hashes each
 * new string again.
 */
export function keyOf(table: Table, id: string): string {
  let last = lastKeys.get(table);
  if (last?.id !== id) lastKeys.set(table, (last = { id, key: `${table}/${id}` }));
  return last.key;
}

/** Thrown by a state that has to fetch a row first. The caller loads `key` and asks again. */
export class NotLoaded extends Error {
  readonly key: string;
  constructor(key: string) {
    super('A row is not loaded');
    this.key = key;
  }
}

/** Changes on top of a state, which can be kept or dropped as a whole. */
export class Draft implements State {
  readonly changes = new Map<string, unknown>();
  readonly #base: State | undefined;

  constructor(base?: State) {
    this.#base = base;
  }

  get<T extends Table>(table: T, id: string): Tables[T] | undefined {
    return (this.changes.get(keyOf(table, id)) as Tables[T] | undefined) ?? this.#base?.get(table, id);
  }

  set<T extends Table>(table: T, id: string, row: Tables[T]): void {
    this.changes.set(keyOf(table, id), row);
  }

  absorb(other: Draft): void {
    for (const [key, row] of other.changes) this.changes.set(key, row);
  }
}

/** The hop that an open handoff is in. Every open handoff has one. */
export function currentHop(handoff: HandoffState): HopEntry {
  const entry = handoff.hops[handoff.hops.length - 1];
  if (!entry) throw new Error('An open handoff has no hop');
  return entry;
}

/** Undefined until a policy has been applied. */
export function policyOf(state: State): PolicyInForce | undefined {
  const current = state.get('policy', '');
  return (
    current && policyInForce(current, state.get('suspensions', ''), current.policy.roles && state.get('members', ''))
  );
}

/** It rises with every change of the policy or the suspensions, and whenever somebody is seen to have lost a group. */
export function revisionOf(state: State): number {
  const losses = state.get('members', '')?.losses ?? 0;
  return (state.get('policy', '')?.version ?? 0) + (state.get('suspensions', '')?.version ?? 0) + losses;
}
