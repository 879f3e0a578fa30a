// Each entry takes one rule out of the production source: [rule, file, what to find there once, what to put instead].
const SHARD = 'services/router/shard.ts';
const WORKSPACE = 'services/router/workspace.ts';
const SCHEDULER = 'services/router/scheduler.ts';
const DECIDE = 'core/engine/decide.ts';
const ATTEMPTS = 'core/contacts/attempts.ts';
const DEADLINES = 'core/handoffs/deadlines.ts';
const DELETES = /row === undefined\s+\? null/;

export const REMOVALS = [
  ['A repeat gets the stored reply', DECIDE, 'stored && stillAnswers(stored, offset, now) && !stopped', 'false'],
  [
    'Refusals are stored too',
    'core/engine/replies.ts',
    /export function rememberReply\(.*\{/,
    '$& if (reply.error) return;',
  ],
  ['A state read is checked against the store’s position', WORKSPACE, 'position !== this.#position', 'false'],
  ['Due deadlines fire before every command', DECIDE, 'command.request_id ? [command.request_id] : []', '[]'],
  ['A tick is sent while a deadline is due', SCHEDULER, 'await this.#tick(signal)', 'undefined'],
  ['A closed handoff is kept for ever', WORKSPACE, DELETES, '!row || row.ending ? null'],
  ['A task’s last hop is kept for ever', WORKSPACE, DELETES, '!row || row.waiting?.length === 0 ? null'],
  ['Reads wait until a rebuild has reached the tail', SHARD, 'progress.position >= end', 'true'],

  ['Only a batch that lands right after the known tail has won', SHARD, /!== position\s*\)/, '< 0)'],
  ['The first record that extends the chain wins', 'core/engine/winners.ts', 'prev_hash === tip.hash && ', ''],
  [
    'The agents’ records go out before the commit',
    SHARD,
    'await outbox?.send(outboxRecords, policy)',
    'outbox?.send(outboxRecords, policy).catch(() => {})',
  ],
  [
    'A record that its topic refuses waits on another',
    'bus/log/agent-topics.ts',
    '// The router that delivers them reports the cause, if it lasts.',
    'return undefined;',
  ],
  [
    'The position on the undelivered topic stays at the oldest waiting record',
    'services/router/redelivery.ts',
    'Math.min(least, from), this.#next',
    'least, this.#next',
  ],
  ['An idle router watches the store', SCHEDULER, 'stored < position || !ready', 'false'],
  ['A gateway refuses a store behind what it has seen', 'bus/store/rows.ts', 'position < seen', 'false'],
  [
    'The Kafka door moves on only after a durable write',
    'services/gateway/kafka/door.ts',
    'batch.write()',
    'batch.write().catch(() => {})',
  ],
  ['Time never goes back', 'core/engine/decisions.ts', 'appended > tip.time ? appended : tip.time', 'appended'],
  ['Time is capped by intake’s clock', 'core/engine/decisions.ts', 'MAX_SKEW_MS = 30_000', 'MAX_SKEW_MS = 1e9'],
  [
    'A rule that throws does not stop its partition',
    DECIDE,
    '[reply, fault] = [{ error: FAULT }, error];',
    'throw error;',
  ],
  ['A policy is sent until every partition has it', SCHEDULER, 'newest.version <= (own?.version ?? 0)', 'own'],
  ['A late copy of a policy changes nothing', 'core/installation/rules.ts', /version <= \(.*?\?\? 0\)/, 'false'],
  ['An answer needs the current lease', 'core/handoffs/access.ts', 'token !== lease.token', 'false'],
  [
    'An agent cannot answer a person’s step',
    'core/handoffs/answer.ts',
    /const byAgent = .*\n.*\n *else asPerson\(d\);/,
    `const posing = d.actor.kind === 'agent' && !d.handoff.ending && !currentHop(d.handoff).step.agent;
     const byAgent = d.actor.kind === 'agent' && !posing;
     if (byAgent) asHolder(d, body.lease);
     else if (!posing) asPerson(d);`,
  ],
  ['A supervised handoff needs a sign-in', 'core/handoffs/access.ts', 'const SIGNED_IN = [', "$&'sms', "],
  ['Only a listed choice counts', 'core/handoffs/verdict.ts', '!choices.includes(choice)', 'false'],
  ['An attempt is granted once', ATTEMPTS, "attempt?.status === 'wanted' &&", 'attempt &&'],
  ['A call with no report is not placed again', ATTEMPTS, 'mayRepeat(channel)', 'true'],
  ['A reminder is never a call', 'core/contacts/reminders.ts', '!isCall(channel) &&', ''],
  ['A step has three reminders', 'core/contacts/reminders.ts', 'reminder < MAX_REMINDERS', 'true'],
  ['A reminder is a deadline', DEADLINES, ', handoff.remind_at', ''],
  ['A later step does not call the same person', 'core/contacts/want.ts', 'mayHaveReached(attempt)', 'false'],
  [
    'The ledger’s head moves only after the write',
    'services/ledger/shard.ts',
    /await this\.files\.write\((.*)\);/,
    '[]; this.files.write($1).catch(() => {});',
  ],
  [
    'Chance reaches a rule only through its command',
    'core/engine/decision-builder.ts',
    '${command.nonce}/',
    '${Math.random()}/',
  ],

  ['A step that a report timeout has ended has no deadline left', DEADLINES, 'inOrder && stepIsOver', 'false'],
  [
    'Overdue deadlines fire in the order of their times',
    DEADLINES,
    'inOrder && overdue ? step_deadline : d.now',
    'd.now',
  ],
  ['A report timeout is a deadline', DEADLINES, ', ...attemptDeadlines(handoff)', ''],
  ['Time goes on after a step back', 'core/engine/decisions.ts', 'not_before > time &&', 'false &&'],
  ['The requester cannot approve', 'core/policy/lookup.ts', 'Boolean(exclude?.length) &&', 'false &&'],
  [
    'Each role needs its own person',
    'core/handoffs/signoff.ts',
    "choice === 'reject' ? {} : step",
    "step.all_of ? {} : choice === 'reject' ? {} : step",
  ],
  ['A redemption is judged again', 'core/handoffs/redeem.ts', '  requireEnoughOversight(d);', ''],
  ['A step that people move keeps its deadline', 'core/handoffs/replace-step.ts', ', keptDeadline: { at }', ''],
  ['What an absent person holds goes back', 'core/handoffs/reconsider.ts', '  giveBackIfAway(d);', ''],
  ['An absent person is not contacted', 'core/contacts/want.ts', 'away ? undefined :', ''],
  ['A person’s message is sent to the source', 'core/engine/outbox-records.ts', 'handoff.accepts_messages', 'false'],
  ['Only the role’s outcomes are labels', 'core/autonomy/sampling.ts', 'mayLabel(d.policy, agent, d.actor) &&', ''],
  ['An alarm fires once', 'core/autonomy/rules.ts', 'if (!active) testForDrift', 'testForDrift'],
  [
    'A withdrawal is copied to every partition',
    'services/router/relay.ts',
    'partition === 0 ? undefined',
    'true ? undefined',
  ],
  ['An upgrade is copied to every partition', SCHEDULER, 'await this.#adoptRules(signal);', ''],

  [
    'Vault: a rationale is sealed',
    'core/vault/fields.ts',
    "rationale: 'sealed', constraints",
    "rationale: 'kept', constraints",
  ],
  [
    'Vault: contents are stored before their command is logged',
    'services/gateway/handoff-service.ts',
    'await this.sealer.store(prepared.write)',
    'this.sealer.store(prepared.write).catch(() => {})',
  ],
  [
    'Vault: an erasure is answered after the deletion',
    'services/gateway/custody.ts',
    'await this.#untilDeleted(scope);',
    '',
  ],
  ['Vault: an erased request does not come back', 'bus/vault/sealer.ts', 'if (!wasErased ||', 'if (true ||'],
];
