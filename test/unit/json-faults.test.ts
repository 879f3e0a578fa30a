import { expect, test } from 'vitest';
import { parseStrictJson } from '../../core/intake/strict-json.ts';

test.each([
  ['```json\n{}', 'The body is not valid JSON (line 1, column 1)'],
  ['{"a":\n[1,]}', 'a[1] is not valid JSON (line 2, column 4)'],
  ['{"a":[],"b":{"c":NaN}}', 'b.c is not valid JSON (line 1, column 18)'],
  ['{"a":"x\\"y","b":', 'b is not valid JSON (line 1, column 17)'],
])('%j is refused with its place', (text, message) => {
  expect(() => parseStrictJson(Buffer.from(text))).toThrow(message);
});
