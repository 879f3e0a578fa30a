// What keeps a page responsive is that its size does not grow with the data. That is checked here, and not a time.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { launchChromium, press, sees, visit } from '../support/browser.ts';
import { INBOX_POLICY } from '../support/inbox.ts';
import { aRequest } from '../support/requests.ts';
import { Site } from '../support/site.ts';

const MAX_ELEMENTS = 1200;

let browser, site;
beforeAll(async () => {
  [browser, site] = await Promise.all([launchChromium(), Site.start({ policy: INBOX_POLICY })]);
});
afterAll(() => Promise.all([browser?.close(), site?.stop()]));

const elementsIn = (page) => page.locator('body *').count();

test('a trace of 5,000 steps is searched whole, and drawn a part at a time', async () => {
  const trace = Array.from({ length: 5000 }, (_, index) => ({
    kind: 'tool_call',
    name: `step_${index + 1}`,
    output: { note: index === 4998 ? 'the needle' : 'hay '.repeat(100) },
  }));
  const { request_id } = await site.request('a', aRequest({ context: { summary: 'A long run', trace } }));
  const page = await visit(browser, site, 'human:ann', `handoffs/${request_id}`);
  await sees(page, '5,000 steps');
  await press(page, 'Show more (4,975 left)');
  await sees(page, 'step_50');
  expect(await elementsIn(page)).toBeLessThan(MAX_ELEMENTS);
  await page.getByLabel('Search the trace').fill('NEEDLE');
  await sees(page, '1 of 5,000 steps');
  await sees(page, 'step_4999');
});

test('a queue of 10,000 is searched whole, drawn a page at a time, and still live', async () => {
  const agent = await site.agent('a');
  const ask = (title, expires_in_seconds) =>
    agent.request(aRequest({ capability: 'support', title, expires_in_seconds }));
  let made = 0;
  const fill = async () => {
    while (made < 10_000) await ask(`Case ${++made}.`, 100_000 + made * 600);
  };
  await Promise.all(Array.from({ length: 200 }, fill));

  const page = await visit(browser, site, 'human:eve');
  const first = () => page.locator('.row-title').first().textContent();
  await sees(page, '10,000 waiting for you');
  expect(await elementsIn(page)).toBeLessThan(MAX_ELEMENTS);
  await ask('Just in', 3600);
  await expect.poll(first).toBe('Just in');
  await page.getByRole('link', { name: 'Next page' }).click();
  await expect.poll(first).toBe('Case 50.');
  await page.getByLabel('Search').fill('case 10000.');
  await expect.poll(first).toBe('Case 10000.');
}, 600_000);
