// The financial example in real Chromium: an analyst sees the customer, and an admin holds, releases and erases them.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { expectAccessible, launchChromium, press, sees, visit } from '../support/browser.ts';
import { answer, awaitingPeople, examplePolicy, startExample } from '../support/examples.ts';
import { Site } from '../support/site.ts';

let browser, site;
beforeAll(async () => {
  [browser, site] = await Promise.all([launchChromium(), Site.start({ policy: examplePolicy('finance') })]);
});
afterAll(() => Promise.all([browser?.close(), site?.stop()]));

test('an analyst sees a name, an IBAN and a statement, which an admin then erases', async () => {
  startExample(site, 'aml-specialist', 'finance/specialist.ts');
  startExample(site, 'aml-triage', 'finance/triage.ts');
  const [handoff] = await awaitingPeople(site, 'aml-4471');
  const analyst = await visit(browser, site, 'human:reviewer-1', `handoffs/${handoff.request_id}`);
  for (const text of ['Erika Mustermann', 'DE89 3704 0044 0532 0130 00', 'statement.pdf']) await sees(analyst, text);

  const admin = await visit(browser, site, 'admin', 'erasure');
  const send = async (deed, reason) => {
    await admin.getByLabel('Reason').fill(reason);
    await press(admin, deed);
  };
  const erase = async () => {
    await press(admin, 'Erase…');
    await sees(admin, 'This cannot be undone.');
    await admin.getByLabel('Reason').fill('Request 12');
    expect(await admin.getByRole('button', { name: 'Erase for good' }).isDisabled()).toBe(true);
    await admin.getByLabel('I understand').check();
    await press(admin, 'Erase for good');
  };
  await admin.getByLabel('The subject').fill('customer://77');
  await erase();
  await sees(admin, /The erasure was refused.*has an open handoff/);
  await press(admin, 'Back');
  await answer(site, handoff, { choice: 'report' });

  await press(admin, 'Hold…');
  await send('Place the hold', 'Case 9');
  await sees(admin, /Placed by admin.*Case 9/);
  await sees(admin, 'Placed a hold that covers 1 task so far.');
  await erase();
  await sees(admin, 'The erasure was refused. This subject is under a hold');
  await expectAccessible(admin);
  await press(admin, 'Back');
  const auditor = await visit(browser, site, 'auditor', 'erasure');
  await sees(auditor, 'customer://77');
  expect(await auditor.locator('main button').count()).toBe(0);
  await press(admin, 'Release customer://77…');
  await send('Release the hold', 'Case 9 is closed');
  await sees(admin, 'Nothing is under a hold');

  await erase();
  await sees(admin, /Task aml-4471: \d+ values and 1 file/);
  for (const text of ['Reason: Request 12', 'Backups of the vault']) await sees(admin, text);
  expect(await admin.evaluate('JSON.stringify([localStorage, location.href])')).not.toContain('customer');

  // The page has been open all along.
  await sees(analyst, 'The contents of this handoff have been erased.');
  await sees(analyst, 'This file has been erased.');
  await analyst.getByText('Report', { exact: true }).first().waitFor();
  expect(await analyst.content()).not.toMatch(/Mustermann|DE89/);

  await erase();
  await sees(admin, 'Nothing was erased.');
  await admin.getByRole('combobox').selectOption('Task');
  await erase();
  await sees(admin, 'There is no such task.');
  await press(admin, 'Back');
  await press(admin, 'Hold…');
  await send('Place the hold', 'Case 10');
  await sees(admin, /holds nothing under task.*so far. If it should, check the spelling/);
  await sees(admin, /Placed by admin.*Case 10/);
});
