// The first agent: it has taken a patient's form, and may not judge it.
import { Passdown, verifyHops } from 'passdown';

const [visit = 'visit-208'] = process.argv.slice(2);
const passdown = new Passdown();

const result = await passdown.handoff({
  task_id: visit,
  idempotency_key: 'how-soon',
  handoff_reason: 'competence_boundary',
  capability: 'clinical.triage',
  title: 'A new intake form needs triage',
  context: {
    summary: 'The form is complete. It lists symptoms and current medication.',
    facts: { form_complete: true },
    pointers: [`symptoms://${visit}`, `medications://${visit}`],
  },
  question: {
    text: 'How soon should this patient be seen?',
    choices: [
      { id: 'today', label: 'Today', effect: 'I book the next urgent slot' },
      { id: 'routine', label: 'Routine', effect: 'I offer the usual slots' },
    ],
  },
});

if (!verifyHops(result.hops)) throw new Error('The path of this handoff does not verify');
console.log(['intake', ...result.hops.map(({ target }) => target)].join(' → '));
// Silence is never read as "routine".
console.log(result.choice ? `Booking: ${result.choice}` : `No decision (${result.status}): alerting the front desk`);
await passdown.close();
