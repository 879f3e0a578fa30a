// The third agent: it checks the medication and proposes an answer. A nurse decides.
import { Passdown } from 'passdown';
import { read } from './records.ts';

/** A toy rule for the example, and no clinical reference. */
const INTERACTIONS = [['warfarin', 'ibuprofen']];
const passdown = new Passdown();

passdown.work(({ pointers }) => {
  const medications = read('medications', pointers);
  if (!medications) return { decline: { rationale: 'The medication cannot be read' } };
  const interactions = INTERACTIONS.filter((pair) => pair.every((drug) => medications.includes(drug))).length;
  return {
    pass: {
      handoff_reason: 'policy_requires_human',
      context: {
        summary: 'The medication is checked. How soon a patient is seen is for a nurse to say.',
        trace: [{ kind: 'tool_call', name: 'check_interactions', output: { interactions } }],
      },
      proposal: interactions > 0 ? { choice: 'today', rationale: 'Two of the medicines interact' } : undefined,
    },
  };
});

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void passdown.close());
