// Which fields of callers' commands go to the vault. The type checker and a test insist that every field is classed.
import type { Action, Context, Verdict } from '../../schemas/bodies.ts';
import type { CommandBody, PublicCommandType } from '../../schemas/commands.ts';

/**
 * - `kept`: an id, a name, a number or a boolean. It is logged, and screened for personal data.
 * - `permanent`: an admin's reason, which belongs to no task and must be accepted while the vault is down. Like `kept`.
 * - `sealed`: one pointer stands for the whole value.
 * - `ordered`: the same, and its keys stay in the order in which they were written.
 * - `compared`: like `sealed`, for a value that a rule compares with another command's. It gets a row of its own,
 *   so its pointer is the same in both.
 * - `items`: a `compared` pointer for each item of a list.
 * - `args`: a `compared` pointer for each member that is no number, boolean or null.
 * - A table classes the fields of an object, or of each object in a list.
 */
export type FieldClass = 'kept' | 'permanent' | 'sealed' | 'ordered' | 'compared' | 'items' | 'args' | Fields;
export interface Fields {
  readonly [name: string]: FieldClass;
}

type FieldsOf<Body> = Record<keyof Body, FieldClass>;

const CONTEXT: FieldsOf<Context> = {
  summary: 'sealed',
  facts: 'sealed',
  pointers: 'sealed',
  trace: 'sealed',
  attempts: 'sealed',
  attachments: 'kept',
};
const ACTION: FieldsOf<Action> = {
  name: 'kept',
  category: 'kept',
  args: 'args',
  editable: 'kept',
  undo_seconds: 'kept',
};
const VERDICT: FieldsOf<Verdict> = { choice: 'kept', output: 'compared', rationale: 'sealed', constraints: 'items' };
const BY_ADMIN = { name: 'kept', reason: 'permanent' } as const;

export const FIELDS: { [Type in PublicCommandType]: FieldsOf<CommandBody<Type>> } = {
  'handoff.request': {
    task_id: 'kept',
    idempotency_key: 'kept',
    handoff_reason: 'kept',
    title: 'sealed',
    capability: 'kept',
    context: CONTEXT,
    signals: 'kept',
    question: { text: 'sealed', choices: { id: 'kept', label: 'sealed', effect: 'sealed' } },
    action: ACTION,
    recipient: 'kept',
    expires_in_seconds: 'kept',
    safe_default: 'kept',
    resume_state: 'sealed',
    metadata: 'sealed',
    check_id: 'kept',
    preview_id: 'kept',
    on_behalf_of: 'kept',
    accepts_messages: 'kept',
    answer_schema: 'ordered',
    subjects: 'sealed',
  },
  'handoff.message': { text: 'sealed', reply_to: 'kept' },
  'handoff.claim': { max: 'kept', wait_seconds: 'kept', lease_seconds: 'kept', lease: 'kept' },
  'handoff.heartbeat': { lease: 'kept', lease_seconds: 'kept' },
  'handoff.answer': { ...VERDICT, lease: 'kept', context: CONTEXT, signals: 'kept', action_hash: 'kept', args: 'args' },
  'handoff.pass': {
    lease: 'kept',
    handoff_reason: 'kept',
    context: CONTEXT,
    capability: 'kept',
    signals: 'kept',
    action: ACTION,
    proposal: VERDICT,
  },
  'handoff.decline': { lease: 'kept', rationale: 'sealed' },
  'handoff.fail': {
    lease: 'kept',
    error: { code: 'kept', message: 'sealed', retryable: 'kept', retry_after_seconds: 'kept' },
  },
  'handoff.cancel': { rationale: 'sealed' },
  'handoff.reassign': { human: 'kept', role: 'kept', agent: 'kept', note: 'sealed' },
  'handoff.redeem': { action: ACTION, redemption_key: 'kept' },
  'check.request': {
    task_id: 'kept',
    signals: 'kept',
    action: ACTION,
    usage: 'kept',
    context: CONTEXT,
    instructions: { source: 'kept', text: 'sealed', subject: 'kept', stance: 'kept' },
    on_behalf_of: 'kept',
    subjects: 'sealed',
  },
  'outcome.report': { check_id: 'kept', request_id: 'kept', correct: 'kept' },
  'agent.suspend': { ...BY_ADMIN, cancel_open: 'kept' },
  'agent.resume': BY_ADMIN,
  'person.suspend': BY_ADMIN,
  'person.resume': BY_ADMIN,
  'autonomy.restore': BY_ADMIN,
  'person.away': { name: 'kept', until: 'kept' },
};

const isFree = (value: unknown): boolean => typeof value === 'string' || (typeof value === 'object' && value !== null);

type Holder = Record<string, unknown>;

export interface FreeValue {
  value: unknown;
  fieldClass: 'sealed' | 'ordered' | 'compared';
  /** Its place in `kept`. */
  holder: Holder;
  key: string;
}

export interface SplitBody<Body> {
  /** A copy of the body, with an empty text in place of each free value. */
  kept: Body;
  free: FreeValue[];
}

function classOfMember(within: 'items' | 'args' | Fields, holder: Holder, key: string): FieldClass | undefined {
  if (within === 'items') return 'compared';
  if (within === 'args') return isFree(holder[key]) ? 'compared' : 'kept';
  return Array.isArray(holder) ? within : within[key];
}

function keptOf(whole: unknown, within: 'items' | 'args' | Fields, free: FreeValue[]): Holder {
  const holder = (Array.isArray(whole) ? whole.slice() : { ...(whole as object) }) as Holder;
  for (const key of Object.keys(holder)) {
    const fieldClass = classOfMember(within, holder, key);
    if (fieldClass === undefined) throw new Error('A field is not classed for the vault');
    if (fieldClass === 'kept' || fieldClass === 'permanent') continue;
    const value = holder[key];
    if (value === undefined) continue;
    const isOneValue = fieldClass === 'sealed' || fieldClass === 'ordered' || fieldClass === 'compared';
    if (isOneValue) free.push({ value, fieldClass, holder, key });
    holder[key] = isOneValue ? '' : keptOf(value, fieldClass, free);
  }
  return holder;
}

/** For a valid body. */
export function splitContents<Body>(type: PublicCommandType, body: Body): SplitBody<Body> {
  const free: FreeValue[] = [];
  return { kept: keptOf(body, FIELDS[type], free) as Body, free };
}

/** Whether a command of this type can bring free content. */
export function mayBringContent(type: PublicCommandType): boolean {
  return Object.values(FIELDS[type]).some((fieldClass) => fieldClass !== 'kept' && fieldClass !== 'permanent');
}
