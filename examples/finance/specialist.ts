// The consumer: a specialist that clears an alert by itself, and leaves a regulatory report to a person.
import { connect } from './connect.ts';

/** Stands in for the bank's own systems. */
const BRANCHES_USED = new Map([
  ['txn://4471', 4],
  ['txn://4472', 1],
]);

const passdown = await connect('aml-specialist');

passdown.work(({ pointers = [] }) => {
  const branches = BRANCHES_USED.get(pointers[0] ?? '');
  if (branches === undefined) return { decline: { rationale: 'I have no record of these transactions' } };
  if (branches === 1) return { answer: { choice: 'clear', rationale: 'A shop’s daily takings, at its usual branch' } };
  return {
    pass: {
      handoff_reason: 'policy_requires_human',
      context: {
        summary: `The deposits were made at ${branches} branches. A regulatory report needs a person’s sign-off.`,
        trace: [{ kind: 'tool_call', name: 'map_branches', output: { branches } }],
      },
      signals: { rule_engine: 0.95, model_judgment: 0.92, data_completeness: 1 },
      proposal: { choice: 'report', rationale: 'Amounts and branches fit structuring' },
    },
  };
});

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void passdown.close());
