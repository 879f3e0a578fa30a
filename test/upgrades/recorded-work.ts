// The work that a fixture holds. Each function gets a running installation, and returns what a test may expect of it.
import { aRequest, PAYMENT } from '../support/requests.ts';

export const POLICY = `confidence: { floor: 0.85, weights: { rule_engine: 0.4, model_judgment: 0.4, data_completeness: 0.2 } }
cost_spike: { multiplier: 3 }
max_hops: 6
pii: reject
pii_allow_paths: [action.args.to]
agents:
  a: { confidence_floor: 0.9 }
  b: { capabilities: [aml.structuring], encoding: json }
  watched: { spot_checks: { rate: 1, risk: 0.05, role: compliance } }
  stopped: {}
humans:
  ann: { roles: [compliance] }
  bob:
    roles: [compliance]
    timezone: Europe/Paris
    quiet_hours: "21:00-08:00"
    max_calls_per_day: 3
    contacts: { email: bob@example.com, sms: "+15555550100" }
routes:
  - name: aml
    when: { reason: [confidence_threshold], capability: "aml.*" }
    steps: [{ agent: b, mode: warm, within: 5m }, { role: compliance, mode: supervised, within: 4h, via: [email] }]
  - { name: payments, when: { category: [spend_money] }, steps: [{ role: compliance, approvals: 2 }] }
tools:
  wire:
    category: spend_money
    rules:
      - { if: 'args.amount > 5000', deny: Finance pays these itself }
      - { if: 'args.amount >= 50', ask: [{ role: compliance }] }
      - { allow: { per_task: 3 } }
fallback: { role: compliance }
`;

export const VAULT_POLICY = `vault: {}
agents: { a: {} }
humans: { ann: {} }
fallback: { human: ann }
`;

export async function plainWork({ call, tokenOf }) {
  const [a, b, watched] = ['a', 'b', 'watched'].map((id) => tokenOf('agent', id));
  const [ann, bob] = ['ann', 'bob'].map((id) => tokenOf('human', id));
  const [admin, revoked] = [tokenOf('admin'), tokenOf('auditor')];
  const requests = [];
  const ask = (task_id, fields) =>
    call(a, '/v1/handoffs', requests[requests.push(aRequest({ task_id, ...fields })) - 1]);
  const act = (token, verb, { request_id }, body = {}) => call(token, `/v1/handoffs/${request_id}/${verb}`, body);
  const leaseOfB = async () => (await call(b, '/v1/claims', {})).claims[0].lease;

  const signals = { rule_engine: 0.6, model_judgment: 0.75, data_completeness: 0.85 };
  const { check_id } = await call(a, '/v1/checks', { task_id: 'passed', signals });
  const aml = { handoff_reason: 'confidence_threshold', capability: 'aml.structuring', signals };
  const passed = await ask('passed', { ...aml, check_id, resume_state: { step: 2 } });
  const onward = {
    handoff_reason: 'policy_requires_human',
    context: { summary: 'Needs a person' },
    proposal: { choice: 'report' },
  };
  await act(b, 'pass', passed, { lease: await leaseOfB(), ...onward });
  await act(ann, 'answer', passed, { choice: 'report', constraints: ['This account only'] });
  await call(ann, '/v1/outcomes', { check_id, correct: false });

  const paid = await ask('paid', { question: undefined, action: PAYMENT });
  const edited = await act(ann, 'answer', paid, {
    choice: 'approve',
    action_hash: paid.action_hash,
    args: { amount: 50 },
  });
  const { approved_action } = await act(bob, 'answer', paid, { choice: 'approve', action_hash: edited.action_hash });
  await act(a, 'redeem', paid, { action: approved_action, redemption_key: 'run-1' });

  await act(b, 'fail', await ask('failed', aml), { lease: await leaseOfB() });
  await act(a, 'cancel', await ask('cancelled'));
  await act(bob, 'decline', await ask('declined'));
  await call(
    a,
    `/v1/handoffs/${(await ask('expired', { expires_in_seconds: 0.05, safe_default: 'clear' })).request_id}?wait=10`,
  );
  await ask('open', { expires_in_seconds: 366 * 86_400 });
  await call(bob, '/v1/contacts/bob/revoke', { channel: 'sms' });
  await call(admin, '/v1/tokens/revoke', { token: revoked });

  // A worker that waits is granted its lease by the request's own decision. Its poll may come too late, so try again.
  for (let tries = 0, granted = false; !granted; tries++) {
    if (tries === 20) throw new Error('No lease was granted at the request');
    const waiting = call(b, '/v1/claims', { wait_seconds: 20 });
    await call(admin, '/v1/ledger/checkpoints');
    const handoff = await ask(`granted-${tries}`, aml);
    granted = handoff.status === 'claimed';
    await act(b, 'decline', handoff, { lease: (await waiting).claims[0].lease });
    await act(ann, 'answer', handoff, { choice: 'clear' });
  }

  const wire = (amount) => ({ name: 'wire', category: 'spend_money', args: { amount } });
  await call(a, '/v1/checks', { task_id: 'ruled', action: wire(5) });
  await call(a, '/v1/checks', { task_id: 'ruled', action: wire(9000) }, 403);
  const ruled = await ask('ruled', { question: undefined, action: wire(500) });
  await act(ann, 'answer', ruled, { choice: 'approve', action_hash: ruled.action_hash });

  const discussed = await ask('discussed', { accepts_messages: true });
  await act(ann, 'reassign', discussed, { human: 'ann' });
  await act(ann, 'messages', discussed, { text: 'Which branch?' });
  await act(a, 'messages', discussed, { text: 'The north one.', reply_to: 0 });
  await act(ann, 'answer', discussed, { choice: 'report' });

  const sure = { rule_engine: 1, model_judgment: 1, data_completeness: 1 };
  const sample = (task_id) => call(watched, '/v1/checks', { task_id, signals: sure, context: { summary: 'Sent on' } });
  const [labelled, unlabelled] = [await sample('labelled'), await sample('unlabelled')];
  await call(ann, '/v1/outcomes', { check_id: labelled.check_id, correct: true });
  await call(admin, '/v1/agents/stopped/suspend', { reason: 'It refunds every order' });

  // Enough to fill a block, so that the log is compressed too.
  await act(
    a,
    'cancel',
    await ask('large', { context: { summary: 'Long', facts: { text: 'deposit '.repeat(17_000) } } }),
  );
  const handoffs = [];
  for (const request of requests) handoffs.push(await call(a, '/v1/handoffs', request));
  return { tokens: { a, revoked }, requests, handoffs, suspended: ['stopped'], unlabelled: [unlabelled.check_id] };
}

export async function vaultWork({ call, tokenOf }) {
  const [a, ann, admin] = [tokenOf('agent', 'a'), tokenOf('human', 'ann'), tokenOf('admin')];
  const handoffs = {};
  for (const task_id of ['kept', 'erased']) {
    const bytes = Buffer.from(`The statement of ${task_id}`);
    const { attachment_id } = await call(a, `/v1/attachments?task_id=${task_id}&name=statement.txt`, bytes);
    const context = { summary: `The summary of ${task_id}`, attachments: [attachment_id] };
    const subjects = [`customer://${task_id}`];
    const { request_id } = await call(a, '/v1/handoffs', aRequest({ task_id, context, subjects }));
    await call(ann, `/v1/handoffs/${request_id}/answer`, { choice: 'report', rationale: `The reason of ${task_id}` });
    handoffs[task_id] = { request_id, attachment_id };
  }
  await call(admin, '/v1/holds', { subject: 'customer://kept', reason: 'Case 9' });
  await call(admin, '/v1/erasures', { subject: 'customer://erased', reason: 'Request 17' });
  return handoffs;
}
