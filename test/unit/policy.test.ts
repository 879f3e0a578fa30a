import { expect, test } from 'vitest';
import { largePolicy } from '../../bench/large-policy.ts';
import { decodeText } from '../../core/intake/text.ts';
import { stripAddresses } from '../../core/policy/addresses.ts';
import { crossCheck } from '../../core/policy/cross-check.ts';
import { matchesPattern } from '../../core/policy/lookup.ts';
import { checkPolicy, parsePolicy } from '../../core/policy/parse.ts';

const POLICY = `agents:
  triage:
humans:
  ann:
    roles: [review] # ann@example.com
    contacts: { email: ann@example.com }
routes:
  - name: all
    steps:
      - { role: review, within: 5m }
`;

test('only `agents` is required, and the defaults are the documented ones', () => {
  expect(parsePolicy('agents: {}')).toMatchObject({
    confidence: { floor: 0.85, weights: { rule_engine: 0.4, model_judgment: 0.4, data_completeness: 0.2 } },
    cost_spike: { multiplier: 3 },
    max_hops: 6,
    pii: 'reject',
  });
});

test.each([
  ['within: 5m', 'within: 5', 10, /within must be a duration/],
  ['within: 5m', 'withn: 5m', 10, /withn is not a known field; did you mean "within"/],
  ['role: review,', 'role: reviw,', 10, /role that nobody has; did you mean "review"/],
  ['role: review,', 'agent: nobody,', 10, /not listed under agents/],
  ['role: review,', 'role: review, human: ann,', 10, /exactly one of/],
  ['within: 5m', 'approvals: 2', 10, /2 distinct people, but the step has 1/],
  ['email: ann@example.com', 'phone: +15555550100', 6, /put it in quotes/],
  ['  triage:', '  triage:\n  triage:', 3, /unique/],
  ['  triage:', '  tri age:', 2, /not a valid name/],
  ['name: all', 'name:\u00a0all', 8, /no-break space/],
  ['agents:', '```yaml\nagents:', 1, /code fence/],
  ['    roles:', '\troles:', 5, /[Tt]abs/],
])('%j written as %j is refused at line %i', (good, bad, line, message) => {
  expect(checkPolicy(POLICY.replace(good, bad)).problems[0]).toMatchObject({
    line,
    message: expect.stringMatching(message),
  });
});

test.each([
  ['CRLF and a byte-order mark', Buffer.from(`\uFEFF${POLICY.replaceAll('\n', '\r\n')}`)],
  ['UTF-16', Buffer.from(`\uFEFF${POLICY}`, 'utf16le')],
  ['no brackets around one role', Buffer.from(POLICY.replace('[review]', 'review'))],
])('a policy saved with %s reads the same', (_name, bytes) => {
  expect(parsePolicy(decodeText(bytes, 'file'))).toEqual(parsePolicy(POLICY));
});

test('no address reaches the logged policy, not even in a comment', () => {
  const { book, ...logged } = stripAddresses(parsePolicy(POLICY), 'a secret');
  expect(JSON.stringify(logged)).not.toContain('example.com');
  expect(book[logged.policy.humans.ann.contacts.email.digest]).toBe('ann@example.com');
});

test('a pattern’s star stands for any text, and nothing else is special', () => {
  const cases = [
    ['aml.*', 'aml.x'],
    ['*', ''],
    ['a*b*c', 'abbc'],
    ['aml.*', 'amlx'],
    ['a*a', 'a'],
    ['aml', 'aml.x'],
  ];
  expect(cases.map(([pattern, text]) => matchesPattern(pattern, text))).toEqual([
    true,
    true,
    true,
    false,
    false,
    false,
  ]);
});

test('checking a policy four times as large looks at its people about four times as often', () => {
  const looks = (agents) => {
    const policy = parsePolicy(largePolicy(agents));
    let count = 0;
    const humans = new Proxy(policy.humans, { get: (people, name) => (count++, people[name]) });
    expect(crossCheck({ ...policy, humans })).toEqual([]);
    return count;
  };
  expect(looks(12) / looks(3)).toBeLessThan(6);
});
