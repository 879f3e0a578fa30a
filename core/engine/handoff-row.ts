import type { HandoffState } from './state.ts';

/** A row as the router stores it. No rule reads `decisions`, and a row that began without them never gets any. */
export interface TrackedHandoff extends HandoffState {
  /** The offsets in `events` of the decisions that the row can be made from. */
  decisions?: number[];
}

function blank(): Record<keyof TrackedHandoff, unknown> {
  return {
    request_id: undefined,
    task_id: undefined,
    source_agent: undefined,
    previous_in_task: undefined,
    status: undefined,
    created_at: undefined,
    updated_at: undefined,
    idempotency_key: undefined,
    handoff_reason: undefined,
    title: undefined,
    capability: undefined,
    question: undefined,
    action: undefined,
    action_hash: undefined,
    recipient: undefined,
    safe_default: undefined,
    check_id: undefined,
    preview_id: undefined,
    on_behalf_of: undefined,
    accepts_messages: undefined,
    answer_schema: undefined,
    field_order: undefined,
    content_hash: undefined,
    bytes: undefined,
    expires_at: undefined,
    fixed_expiry: undefined,
    scope: undefined,
    long_question: undefined,
    command_offset: undefined,
    hops: undefined,
    next_steps: undefined,
    step_deadline: undefined,
    remind_at: undefined,
    reminders: undefined,
    lease: undefined,
    proposal: undefined,
    signoffs: undefined,
    attempts: undefined,
    withheld_hop: undefined,
    messages: undefined,
    previewed: undefined,
    ending: undefined,
    ended_at: undefined,
    revisions: undefined,
    redemption: undefined,
    callback: undefined,
    judged: undefined,
    accepted_under: undefined,
    ended_under: undefined,
    routed_under: undefined,
    decisions: undefined,
  };
}

/**
 * A copy of a row with some fields changed. Every copy starts with all the fields, because V8 turns an object that
 * gains this many keys into a hash table, which is several times slower to copy and to write as JSON.
 */
export function rowWith<A extends Partial<TrackedHandoff>, B extends Partial<TrackedHandoff>>(
  row: A,
  change: B,
): A & B {
  return Object.assign(blank(), row, change);
}
