import { expect, onTestFinished, test } from 'vitest';
import { financeExample } from './suites/finance-example.ts';
import { answer, awaitingPeople, examplePolicy, startExample } from './support/examples.ts';
import { Site } from './support/site.ts';

financeExample(() => ({}));

test('the healthcare example goes through three agents to a nurse, and no patient data reaches the ledger', async () => {
  const site = await Site.start({ policy: examplePolicy('healthcare') });
  onTestFinished(() => site.stop());
  for (const agent of ['triage', 'pharmacy']) startExample(site, agent, `healthcare/${agent}.ts`);
  const intake = startExample(site, 'intake', 'healthcare/intake.ts');

  const [handoff] = await awaitingPeople(site, 'visit-208');
  expect(handoff.hops.map(({ transfer_mode }) => transfer_mode)).toEqual(['warm', 'cold', 'supervised']);
  expect(handoff.proposal).toMatchObject({ agent: 'pharmacy', choice: 'today' });
  await answer(site, handoff, { choice: 'today' }, 'nurse-1');

  expect(await intake.ended).toMatchObject({ code: 0, stdout: 'intake → triage → pharmacy → nurse\nBooking: today\n' });
  const ledger = JSON.stringify(await site.verifiedEvents());
  expect(ledger).toContain('medications://visit-208');
  expect(ledger).not.toMatch(/warfarin|ibuprofen|dizziness|bruising/);
});
