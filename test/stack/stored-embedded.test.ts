import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { replayExport, verifyExport } from '../../audit/index.ts';
import { storedSuite } from '../suites/stored.ts';
import { Site } from '../support/site.ts';
import { releases, VAULT_FIXTURE_ENV } from '../upgrades/fixtures.ts';

describe.each(releases().filter(({ name }) => name !== 'v1'))('what $name stored', storedSuite);

test.each(releases('-vault'))('$name opens with what was kept, and without what was erased', async (release) => {
  const { path, read, key, kept, erased } = release;
  const { contents } = await verifyExport(path('export'), key);
  expect([contents.verified > 0, contents.erased > 0, contents.missing]).toEqual([true, true, 0]);
  expect(await replayExport(path('export'))).toMatchObject({ ok: true });

  const before = ({ data }) => cpSync(path('data'), data, { recursive: true });
  const site = await Site.start({ policy: read('passdown.yaml'), env: VAULT_FIXTURE_ENV, before });
  onTestFinished(() => site.stop());
  const shown = async ({ request_id }) => JSON.stringify(await site.read(request_id));
  const download = ({ attachment_id }) => site.get('auditor', `/v1/attachments/${attachment_id}`);
  for (const words of ['The summary of kept', 'The reason of kept']) expect(await shown(kept)).toContain(words);
  expect(await download(kept)).toMatchObject({ status: 200, body: 'The statement of kept' });
  expect(await site.read(erased.request_id)).toMatchObject({ status: 'completed' });
  expect(await shown(erased)).not.toContain('of erased');
  expect((await download(erased)).status).toBe(410);
  expect((await site.post('admin', '/v1/erasures', { task_id: 'kept', reason: 'A request' })).body.code).toBe(
    'on_hold',
  );

  const out = join(site.folder, 'export');
  await site.verifiedEvents(out);
  expect(await site.cli('auditor', ['ledger', 'verify', out, '--key', key, '--since', path('export')])).toMatchObject({
    code: 0,
  });
});
