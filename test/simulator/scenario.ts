// The policy and the rules that simulated clusters run.
import { RULES } from '../../core/engine/decide.ts';
import { stripAddresses } from '../../core/policy/addresses.ts';
import { parsePolicy } from '../../core/policy/parse.ts';
import { tierPolicy, TIERS } from '../support/tiers.ts';

/** `ann` is an agent as well as a person, so that a name alone can prove nothing. */
export const AGENTS = ['source', 'first', 'ann'];
export const WORKERS = ['first', 'ann'];
export const PEOPLE = ['ann', 'bob'];

function policyOf(lease, within, moreRoutes = '') {
  const file = parsePolicy(`
lease: ${lease}
agents: { source: {}, first: {}, ann: {} }
humans:
  ann: { roles: [desk], min_call_gap: 1ms, contacts: { webhook: "http://127.0.0.1/ann", phone: "+15555550100", slack: U0000000ANN } }
  bob: { roles: [desk], contacts: { sms: "+15555550101", slack: U0000000BOB } }
routes:
  - name: team
    when: { capability: team }
    steps: [{ role: desk, via: slack, within: 4s }, { role: desk }]
  - name: agents
    when: { reason: confidence_threshold }
    steps: [{ agent: first, within: ${within} }, { agent: ann, within: ${within} }, { human: ann, via: webhook }]
  - name: refunds
    when: { reason: irreversible_action }
    steps: [{ role: desk, approvals: 2 }]
  - name: payments
    when: { category: spend_money }
    steps: [{ agent: ann, within: ${within} }, { role: desk, approvals: 2 }]
  - name: calls
    when: { reason: missing_context }
    steps:
      - { human: ann, via: [phone, webhook], preapproved: true, within: ${within} }
      - { role: desk, via: [phone, sms], preapproved: true }
  - name: one-call
    when: { reason: instruction_conflict }
    steps: [{ human: ann, via: phone, preapproved: true }]${moreRoutes}
fallback: { role: desk }
`);
  // No rule reads the text, and every copy of it would be hashed several times.
  return { ...stripAddresses(file, 'a secret'), text: `lease: ${lease}` };
}

export const POLICIES = [policyOf('1s', '2s'), policyOf('2s', '1s'), policyOf('500ms', '3s')];

/** The same, with a reminder on each step that contacts people. Version 1 of the rules does not take them. */
const REMINDING_POLICIES = POLICIES.map(({ policy, ...rest }) => {
  const reminding = (step) => (step.via ? { ...step, remind: '400ms' } : step);
  const routes = policy.routes.map((route) => ({ ...route, steps: route.steps.map(reminding) }));
  return { ...rest, policy: { ...policy, routes } };
});

/** Routes over channels that are never repeated, so that a lost report ends the step. */
function outagePolicyOf(within, firstOfTwo = `via: slack, within: ${within}`) {
  const routes = `
  - name: one-step
    when: { reason: competence_boundary }
    steps: [{ human: ann, via: slack, within: ${within} }]
  - name: two-steps
    when: { reason: tool_failure }
    steps: [{ human: ann, ${firstOfTwo} }, { human: bob, via: slack, within: 10s }]`;
  return policyOf('1s', '2s', routes);
}

/** Step deadlines on either side of the 30 s in which a notifier must report. */
const REPORT_TIMEOUT_POLICIES = ['20s', '30s', '33s'].map((within) => outagePolicyOf(within));
/** Step deadlines on either side of the 10 minutes after which a silent call counts as lost. */
const CALL_LIMIT_POLICIES = ['590s', '610s'].map((within) =>
  outagePolicyOf('33s', `via: phone, preapproved: true, within: ${within}`),
);

const TIER_POLICIES = TIERS.map((_, index) => ({
  ...stripAddresses(parsePolicy(tierPolicy(index, '1500ms')), 'a secret'),
  text: `tiers ${index}`,
}));

/** The policies that a seed starts with and changes between. */
export function policiesFor(outage, hasTiers, firstRules) {
  if (hasTiers) return TIER_POLICIES;
  if (!outage) return firstRules > 1 ? REMINDING_POLICIES : POLICIES;
  return outage.outlastsCalls ? CALL_LIMIT_POLICIES : REPORT_TIMEOUT_POLICIES;
}

export function withSpotChecks({ policy, ...rest }) {
  const source = { ...policy.agents.source, spot_checks: { rate: 0.9, risk: 0.001, role: 'desk' } };
  return { ...rest, policy: { ...policy, agents: { ...policy.agents, source } } };
}

/** Where there are tiers, their first rule then reads an argument that is sealed. */
export function withVault({ policy, ...rest }, retain) {
  const pay = policy.tools?.pay;
  const tools = pay && {
    pay: {
      ...pay,
      editable: { ...pay.editable, iban: { pattern: '^[A-Z]{2}' } },
      rules: [{ if: 'args.iban.startsWith("KP")', deny: true }, ...pay.rules],
    },
  };
  return { ...rest, policy: { ...policy, ...(tools && { tools }), vault: retain ? { retain } : {} } };
}

/** A cancel with this rationale meets a bug in the rules of every router. */
export const POISON = 'poison';

export const USUAL_RULES = {
  ...RULES,
  'handoff.cancel': (r, command) => {
    if (command.body.rationale?.startsWith(POISON)) throw new TypeError('A bug in a rule');
    return RULES['handoff.cancel'](r, command);
  },
};

const changed = (type, change) => (r, command) =>
  RULES[type](r, { ...command, body: { ...command.body, ...change(command.body) } });

/** A router with other code under the same version: its decisions keep the promises, and differ from the others'. */
export const OTHER_RULES = {
  ...USUAL_RULES,
  // A sealed repeat of a request from before the vault is known by its body, so a repeat's title must stay.
  'handoff.request': (r, command) =>
    changed('handoff.request', ({ title }) => ({ title: r.find() ? title : `${title}.` }))(r, command),
  'handoff.claim': changed('handoff.claim', () => ({ lease_seconds: 0.7 })),
  'handoff.answer': changed('handoff.answer', () => ({ constraints: ['decided by the other rules'] })),
};
