import { expect, onTestFinished, test } from 'vitest';
import { answer, awaitingPeople, examplePolicy, startExample } from '../support/examples.ts';
import { Site } from '../support/site.ts';

export function financeExample(options) {
  test('in the financial example the specialist clears one alert, and a person signs off the other', async () => {
    const site = await Site.start({ policy: examplePolicy('finance'), names: ['all'], ...options() });
    onTestFinished(() => site.stop());
    const specialist = startExample(site, 'aml-specialist', 'finance/specialist.ts');
    const [reported, cleared] = ['4471', '4472'].map((id) =>
      startExample(site, 'aml-triage', 'finance/triage.ts', [id]),
    );

    const [handoff] = await awaitingPeople(site, 'aml-4471');
    expect(handoff).toMatchObject({ status: 'awaiting_signoff', proposal: { choice: 'report' } });
    await answer(site, handoff, { choice: 'report' });

    expect(await reported.ended).toMatchObject({ code: 0, stdout: 'Drafting a report, as reviewer-1 decided\n' });
    expect(await cleared.ended).toMatchObject({ code: 0, stdout: 'Closing the alert, as aml-specialist decided\n' });
    expect(await specialist.kill('SIGTERM')).toMatchObject({ code: 0 });
  });
}
