import { expect, test } from 'vitest';
import { checkedResult } from '../../sdk/result.ts';
import { QUESTION } from '../support/requests.ts';

const ended = (fields) => ({ request_id: 'req_1', terminal: true, question: QUESTION, ...fields });

test.each([
  ['an unknown status', { status: 'approved', choice: 'report' }, undefined],
  ['an unlisted choice', { status: 'completed', choice: 'maybe' }, undefined],
  ['a choice that the server lists and the caller did not', { status: 'completed', choice: 'report' }, ['yes', 'no']],
  ['no choice', { status: 'completed' }, undefined],
  ['a choice on an expired handoff', { status: 'expired', choice: 'report' }, undefined],
  ['an unlisted default', { status: 'expired', default_choice: 'maybe' }, undefined],
])('the client refuses to resume on %s', (_name, fields, choices) => {
  expect(() => checkedResult(ended(fields), choices)).toThrow(expect.objectContaining({ code: 'unexpected_result' }));
});

test('the client resumes on a listed choice, or on an output where none was listed', () => {
  expect(checkedResult(ended({ status: 'completed', choice: 'clear' }), undefined).choice).toBe('clear');
  expect(checkedResult(ended({ status: 'completed', question: undefined, output: 7 }), undefined).output).toBe(7);
});
