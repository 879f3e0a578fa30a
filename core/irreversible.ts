import type { Action } from '../schemas/bodies.ts';
import type { Policy } from '../schemas/policy.ts';

const REVERSIBLE = ['draft', 'read', 'internal_note', 'read_only_call', 'prepare_for_review'];
export const KNOWN_IRREVERSIBLE = [
  'external_message',
  'publish',
  'delete',
  'spend_money',
  'infrastructure',
  'production_data',
];
const UNDO_LIMIT_SECONDS = 300;

/** An unknown category counts as irreversible, and so does one that is on both lists. */
export function isIrreversible({ actions }: Policy, { category, undo_seconds = 0 }: Action): boolean {
  if (undo_seconds >= UNDO_LIMIT_SECONDS) return true;
  if (KNOWN_IRREVERSIBLE.includes(category) || actions.irreversible.includes(category)) return true;
  return !REVERSIBLE.includes(category) && !actions.reversible.includes(category);
}
