import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { answer, awaitingPeople, examplePolicy, startExample } from '../support/examples.ts';
import { scratch, Site } from '../support/site.ts';

export function tracing(options) {
  test('one trace follows a handoff through the router, a specialist and a person, and back to a restarted source', async () => {
    const folder = scratch();
    const SPAN_FILE = join(folder, 'spans.jsonl');
    writeFileSync(SPAN_FILE, '');
    const env = { SPAN_FILE, NODE_OPTIONS: `--import ${new URL('../support/span-file.js', import.meta.url)}` };
    const site = await Site.start({ policy: examplePolicy('finance'), env, names: ['all'], ...options() });
    onTestFinished(() => site.stop().then(() => rmSync(folder, { recursive: true })));
    const spans = () =>
      readFileSync(SPAN_FILE, 'utf8')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));

    startExample(site, 'aml-specialist', 'finance/specialist.ts');
    const first = startExample(site, 'aml-triage', 'finance/triage.ts');
    const [handoff] = await awaitingPeople(site, 'aml-4471');
    await answer(site, handoff, { choice: 'report' });
    await first.ended;
    expect(await startExample(site, 'aml-triage', 'finance/triage.ts').ended).toMatchObject({ code: 0 });

    const pathOf = (span) => {
      const parent = spans().find(({ spanId }) => spanId === span.parentId);
      return parent ? `${pathOf(parent)} > ${span.name}` : span.name;
    };
    const traced = () => spans().filter(({ traceId }) => traceId === handoff.traceparent.split('-')[1]);
    const passed = 'send handoff.request > process handoff > send handoff.pass';
    await expect
      .poll(() => traced().map(pathOf))
      .toEqual(
        expect.arrayContaining([
          'send handoff.request > decide handoff.request',
          `${passed} > decide handoff.pass`,
          `${passed} > decide handoff.answer`,
          `${passed} > receive result`,
        ]),
      );
    expect(traced().filter(({ name }) => name === 'receive result')).toHaveLength(2);
    expect(JSON.stringify(spans())).not.toMatch(/structuring|aml-4471|reviewer-1/);
  });
}
