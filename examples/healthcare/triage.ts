// The second agent: it reads the symptoms, and has the medication checked.
import { Passdown } from 'passdown';
import { read } from './records.ts';

const WARNING_SIGNS = ['bruising', 'chest pain', 'fainting'];
const passdown = new Passdown();

passdown.work(({ pointers }) => {
  const symptoms = read('symptoms', pointers);
  if (!symptoms) return { decline: { rationale: 'The symptoms cannot be read' } };
  const warning_signs = symptoms.filter((symptom) => WARNING_SIGNS.includes(symptom)).length;
  return {
    pass: {
      handoff_reason: 'competence_boundary',
      capability: 'clinical.medication',
      context: {
        summary: 'The symptoms are screened. Medication could explain them.',
        trace: [{ kind: 'tool_call', name: 'screen_symptoms', output: { warning_signs } }],
      },
    },
  };
});

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void passdown.close());
