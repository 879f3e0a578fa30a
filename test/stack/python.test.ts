import { beforeAll, expect, inject, test } from 'vitest';
import { examplePython, linesOf, siteOn } from '../support/python-example.ts';

beforeAll(async () => void (await examplePython()), 600_000);

test.each([
  ['the registry’s serializer', (stack) => stack],
  ['plain JSON', ({ PASSDOWN_SCHEMA_REGISTRY_URL, ...stack }) => stack],
])('the producer gets the specialist’s answer, and again when it is run again, with %s', async (_name, pick) => {
  const { start } = await siteOn(pick(inject('stackEnv')));
  const specialist = start('specialist', '--case-seconds', '0');
  for (let runs = 0; runs < 2; runs++)
    expect(await start('producer').ended).toMatchObject({ code: 0, stdout: 'completed report\n' });
  expect(linesOf(specialist, 'claimed')).toHaveLength(1);
});
