// Today's rules must derive every decision of the release again, to the byte. The fixture is never recorded again: a
// difference means that a rule has changed for version 1, and the change needs an entry in core/engine/versions.ts.
//
// The fixture was recorded with the code of commit 123de4a: from the simulator (`simulator/`), from the logs of embedded
// servers in the end-to-end tests (`server/`), and from tests of the pure rules (`rules/`). A history was kept only if
// that code derived it again, and if it added a branch of the rules, a field, a refusal or an order of events.
// Each line is one partition from its start: the `commands` records, each with the `events` record that won.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { readBack, tombstoneOf, tracked } from '../../bus/store/tombstones.ts';
import { canonical, sha256 } from '../../core/engine/canonical.ts';
import { apply, propose, readCommand } from '../../core/engine/decisions.ts';
import { Draft } from '../../core/engine/state.ts';
import { EMPTY_TIP, parseEvents, readDecision, tipAfter } from '../../core/engine/winners.ts';
import { FIXTURES } from './fixtures.ts';

const words = (text) => text.trim().split(/\s+/);

const RELEASED_COMMANDS = words(`
  attempt.close attempt.refuse attempt.report attempt.request attempt.skip check.request contact.consent contact.enroll
  contact.reserve contact.revoke contact.test contact.verify handoff.answer handoff.cancel handoff.claim handoff.decline
  handoff.fail handoff.heartbeat handoff.pass handoff.redeem handoff.request installation.pin note.report note.request
  outcome.report policy.adopt policy.apply session.start tick token.revoke`);

const RELEASED_EVENTS = words(`
  action.edited approval.redeemed attempt.answer_refused attempt.closed attempt.deferred attempt.ended attempt.granted
  attempt.progressed attempt.released attempt.wanted baseline.raised check.made command.faulted command.received
  command.refused command.repeated contact.code_refused contact.consented contact.enrolled contact.note_granted
  contact.note_reported contact.reserved contact.revoked contact.test_wanted contact.verified contacts.withheld
  handoff.accepted handoff.cancelled handoff.completed handoff.declined handoff.expired handoff.failed handoff.passed
  handoff.unanswered hop.added installation.pinned lease.granted lease.lapsed outcome.recorded policy.changed
  preview.matched proposal.made session.started signoff.added step.ended token.revoked`);

/** The codes that a rule can give. Intake and the gateway give the others, before anything is logged. */
const RELEASED_REFUSALS = words(`
  action_mismatch already_redeemed already_settled already_signed approval_lapsed attempt_taken contact_not_ready
  forbidden idempotency_conflict invalid_answer invalid_request lease_held not_approved not_found preview_required
  signin_required stale_action stale_lease too_large too_many_messages too_many_open unauthenticated unavailable
  wrong_code`);

const lines = brotliDecompressSync(readFileSync(join(FIXTURES, 'v1-history.jsonl.br'))).toString();
const histories = lines
  .trimEnd()
  .split('\n')
  .map((line) => JSON.parse(line));

test('the fixture is the one that was recorded', () => {
  expect(sha256(lines)).toBe('9676f0c1ea15b4a5e5090e211eb3b71eb1e81f7584cb276873b2d060225c0b23');
});

test.each(histories)('every decision of $name is derived again', ({ records }) => {
  const state = new Draft();
  let tip = EMPTY_TIP;
  for (const { offset, time_ms, command, decision } of records) {
    const { text } = propose(state, tip, { offset, timeMs: time_ms, text: command, command: readCommand(command) });
    // Comparing the parsed records first makes a failure name the field that differs.
    if (text !== decision) expect(JSON.parse(text), `the command at offset ${offset}`).toEqual(JSON.parse(decision));
    expect(text).toBe(decision);
    const logged = parseEvents(readDecision(decision));
    state.absorb(apply(state, logged));
    tip = tipAfter(logged);
  }
});

test('every closed handoff is read back from its tombstone as it was', async () => {
  let closed = 0;
  for (const { records } of histories) {
    const read = async (_topic, _partition, offset) => [{ offset, value: Buffer.from(records[offset].decision) }];
    const state = new Draft();
    for (const [offset, record] of records.entries()) {
      const decision = JSON.parse(record.decision);
      for (const [key, changed] of apply(state, decision).changes) {
        const row = key.startsWith('handoff/') ? tracked(changed, decision, offset) : changed;
        state.changes.set(key, row);
        const tombstone = key.startsWith('handoff/') && tombstoneOf(row);
        if (!tombstone) continue;
        const [text] = (await readBack({ read }, 0, new Map([[row.request_id, tombstone]]))).values();
        expect(canonical(JSON.parse(text))).toBe(canonical(row));
        closed++;
      }
    }
  }
  expect(closed).toBeGreaterThan(100);
});

describe('the history holds', () => {
  const decisions = histories.flatMap(({ records }) => records.map(({ decision }) => JSON.parse(decision)));
  const events = decisions.flatMap((decision) => decision.events);
  const distinct = (values) => [...new Set(values.filter(Boolean))].sort();
  const orders = decisions.map((decision) => decision.events.map(({ type }) => type).join(' '));

  test('every released command, event and refusal', () => {
    expect(distinct(events.map(({ data }) => data.command?.type))).toEqual(RELEASED_COMMANDS);
    expect(distinct(events.map(({ type }) => type))).toEqual(RELEASED_EVENTS);
    expect(distinct(decisions.map(({ reply }) => reply.error?.code))).toEqual(RELEASED_REFUSALS);
    expect(distinct(events.map(({ rules_version }) => rules_version))).toEqual([1]);
  });

  test('a record that is no command', () => {
    expect(events.some(({ data }) => data.unreadable_sha256)).toBe(true);
  });

  test('the fault of version 1 that ends a handoff twice', () => {
    expect(orders).toContain('command.received attempt.ended step.ended handoff.failed step.ended handoff.expired');
  });

  test('the fault of version 1 that ends a second person’s step in the instant that it begins', () => {
    const index = orders.indexOf('command.received attempt.ended step.ended hop.added step.ended handoff.expired');
    const [, , , begun, ended] = decisions[index].events;
    expect(begun.data.hop.target_type).toBe('human');
    expect(Date.parse(begun.data.step_deadline) - Date.parse(ended.at)).toBe(3_600_000);
    expect(ended).toMatchObject({ at: begun.at, request_id: begun.request_id, data: { why: 'deadline' } });
  });
});
