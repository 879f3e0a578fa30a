import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { jsonSchema, SCHEMA_NAMES } from '../../schemas/json-schema.ts';

test.each(SCHEMA_NAMES)('schemas/json/%s.json is what `npm run schemas` writes, and has no $ref', (name) => {
  const text = readFileSync(new URL(`../../schemas/json/${name}.json`, import.meta.url), 'utf8');
  expect(JSON.parse(text)).toEqual(jsonSchema(name));
  expect(text).not.toContain('$ref');
});
