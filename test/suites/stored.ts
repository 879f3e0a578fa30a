import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Visitor } from '../support/inbox.ts';
import { cli, Site } from '../support/site.ts';
import { FIXTURE_ENV } from '../upgrades/fixtures.ts';
import { goesOnFrom } from './upgrade.ts';

export function storedSuite(release) {
  const { path, read, key } = release;

  test('its policy is valid, and its export verifies and replays', async () => {
    expect(await cli(['policy', 'check', path('passdown.yaml')])).toMatchObject({ code: 0 });
    expect(await cli(['ledger', 'verify', path('export'), '--key', key])).toMatchObject({ code: 0 });
    expect(await cli(['replay', '--from', path('export')])).toMatchObject({ code: 0 });
  });

  test.each([
    ['as it is', []],
    ['from its log alone', ['store.db', 'ledger']],
  ])('its data folder opens %s', async (_name, lost) => {
    const before = ({ data }) => {
      cpSync(path('data'), data, { recursive: true });
      for (const name of lost) rmSync(join(data, name), { recursive: true });
    };
    const site = await Site.start({ policy: read('passdown.yaml'), env: FIXTURE_ENV, before });
    onTestFinished(() => site.stop());
    await goesOnFrom(site, release);

    // The release's store has no index of endings, and the inbox lists what it ended all the same.
    const auditor = await Visitor.with(site.url, { token: site.token('auditor') });
    const { handoffs } = (await site.get('auditor', '/v1/handoffs?view=brief')).body;
    const ids = (rows) => rows.map(({ request_id }) => request_id).sort();
    const listed = (await auditor.get('queue?view=ended')).body.rows;
    expect(ids(listed)).toEqual(expect.arrayContaining(ids(handoffs.filter(({ terminal }) => terminal))));
    expect(new Set(ids(listed)).size).toBe(listed.length);
  });
}
