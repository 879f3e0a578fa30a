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

test.each(['9007199254740993.0', '1e+18', '-9.1e15'])('%s is refused like the integer that it would become', (text) => {
  expect(() => parseStrictJson(Buffer.from(`{"a":${text}}`))).toThrow('a is an integer too large');
});

test.each(['9007199254740991.0', '6.02e23', '1e-30'])('%s can be sent again as it is served', (text) => {
  const served = JSON.stringify(parseStrictJson(Buffer.from(text)));
  expect(parseStrictJson(Buffer.from(served))).toBe(Number(text));
});
