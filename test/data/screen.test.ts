// Cases from the tests of Microsoft Presidio (MIT), labelled by its maintainers.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findAll } from '../../core/screen/find.ts';
import { dataFile } from '../support/data.ts';

const KINDS = { CREDIT_CARD: 'card', EMAIL_ADDRESS: 'email', IBAN_CODE: 'iban', US_SSN: 'ssn', PHONE_NUMBER: 'phone' };
const cases = JSON.parse(readFileSync(dataFile('pii', 'presidio_recognizer_cases.json'), 'utf8'));
const foundShare = (some) =>
  some.filter(({ type, text }) => findAll(text).some(({ kind }) => kind === KINDS[type])).length / some.length;

test('at least 95% of the positive cases are found, as their own kind', () => {
  expect(foundShare(cases.filter(({ count }) => count > 0))).toBeGreaterThanOrEqual(0.95);
});

test('under 2% of the negative cases are taken for their kind', () => {
  expect(foundShare(cases.filter(({ count }) => count === 0))).toBeLessThan(0.02);
});
