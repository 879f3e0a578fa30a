import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { canonical } from '../../core/canonical.ts';
import { dataFile } from '../support/data.ts';

test.each(readdirSync(dataFile('jcs', 'input')))('the RFC 8785 vector %s', (name) => {
  const value = JSON.parse(readFileSync(dataFile('jcs', 'input', name), 'utf8'));
  expect(Buffer.from(canonical(value))).toEqual(readFileSync(dataFile('jcs', 'output', name)));
});
