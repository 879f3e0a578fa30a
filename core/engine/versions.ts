// There is one set of rules. Each change of behaviour is named here, and a rule asks for it by name, so that replay
// derives an old decision by the rules that made it, faults included. docs/architecture.md says how to add one.
import type { Command } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { Fatal } from './fatal.ts';
import type { State } from './state.ts';

/** The newest version that this release knows, of the rules and of the records that they write. */
export const RULES_VERSION = 2;

/** Each change, with the version that brought it. What only a new command or policy key can reach needs no entry. */
const RULE_CHANGES = {
  /** Overdue deadlines fire in the order of their times. Version 1 could end a handoff twice, or a step as it began. */
  deadlines_fire_in_order: 2,
  /** An event that would break a promise is not emitted, and its command faults. */
  promises_are_asserted: 2,
  /** A command's `not_before` moves time on. Version 1 stood still for as long as a wall clock had stepped back. */
  time_goes_on_after_a_step: 2,
  /** A route's category and capability match in any spelling. In version 1, `Spend_Money` escaped its route. */
  routes_match_any_spelling: 2,
  /** A sign-off of someone who has lost the role is void for good. In version 1 it counted again with the role. */
  void_signoffs_stay_void: 2,
  /** A step that has nobody left is passed over, with its oversight. In version 1 the handoff waited there. */
  steps_with_nobody_are_passed_over: 2,
  /** A caller's command that had no effect is quoted without its body, if it is large or its caller is no party. */
  commands_with_no_effect_are_abridged: 2,
  /** Deadlines whose events would not fit in a record fire one handoff at a time, or fail it. Version 1 stopped there. */
  every_decision_fits_its_topic: 2,
  /** Whoever was asked by text is told when the step's time runs out. In version 1 they heard nothing. */
  texts_tell_of_a_lapse: 2,
  /** A check whose `rule_engine` is 0 stops. In version 1 the other signals, or a weight of 0, could carry it. */
  failed_rules_stop_a_check: 2,
  /** A check's id holds its command's offset, by which it is found in the log. Version 1 kept a row for each check. */
  checks_are_read_from_the_log: 2,
  /** The reply to a check that left nothing behind lapses after so many commands. Version 1 kept it for the hour. */
  replies_to_checks_are_bounded: 2,
} as const;
export type RuleChange = keyof typeof RULE_CHANGES;

export function hasChange(version: number, change: RuleChange): boolean {
  return version >= RULE_CHANGES[change];
}

export function versionInForce(state: State): number {
  return state.get('rules', '')?.version ?? 1;
}

/** The version that decides a command. An installation's first command is decided by the version that it names. */
export function versionFor(state: State, command: Command): number {
  const first = command.type === 'installation.pin' && !state.get('installation', '');
  return Math.max(versionInForce(state), (first && command.body.rules_version) || 1);
}

/** The commands that bring a version in. Any other must wait until the version in its `v` is in force. */
export function setsVersion({ type }: Command): boolean {
  return type === 'rules.upgrade' || type === 'installation.pin';
}

export function upgradeRequired(needed: number, inForce: number): PassdownError {
  return new PassdownError(
    'upgrade_required',
    `This needs version ${needed} of the rules, and version ${inForce} is in force. ` +
      'Once every process runs the new release, an admin runs `passdown upgrade`',
  );
}

/** Throws for a record of a later release. To skip it or to call it faulty would lose acknowledged work. */
export function requireKnownVersion(what: string, version: unknown): void {
  if (typeof version !== 'number' || version <= RULES_VERSION) return;
  throw new Fatal(
    `${what} was written by a newer release of Passdown (version ${version}, and this one reads up to ${RULES_VERSION}); ` +
      'upgrade this process',
  );
}
