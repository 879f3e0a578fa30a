import { expect, test } from 'vitest';
import { sealingFor } from '../../bus/vault/sealer.ts';
import { callPlanOf } from '../../core/contacts/preview.ts';
import { sha256 } from '../../core/engine/canonical.ts';
import { intake } from '../../core/intake/intake.ts';
import { parsePolicy } from '../../core/policy/parse.ts';
import { checkContent } from '../../core/proofs/contents.ts';
import { opened } from '../../core/vault/open.ts';
import { addressOf, bytesBehind, scopeOf } from '../../core/vault/pointers.ts';
import { aRequest } from '../support/requests.ts';

const policy = parsePolicy('vault: {}\nagents: { a: {}, b: {} }');
const sealing = sealingFor((purpose, text) => sha256(`a key ${purpose} ${text}`), scopeOf('t', 0));
const request = aRequest({ task_id: 't' });

function sealed(body, { type = 'handoff.request', id = 'a', request_id = undefined, random = 'a' } = {}) {
  const submission = { type, actor: { kind: 'agent', id, authenticated_by: 'token' }, body, request_id };
  return intake(submission, policy, 1, { at: '2030-01-01T00:00:00.000Z', random: random.repeat(64) }, sealing);
}
const rowsOf = ({ contents }) => new Set([...contents.keys()].map((pointer) => addressOf(pointer).digest));

test('a request’s small values share one row, which a repeat fills with the same', () => {
  const [first, repeat] = [sealed(request), sealed(request, { random: 'b' })];
  expect([rowsOf(first).size, first.contents.size > 5]).toEqual([1, true]);
  expect([repeat.contents, repeat.command.content_hash]).toEqual([first.contents, first.command.content_hash]);
  expect(opened(first.command.body, first.contents)).toEqual(request);
  for (const [pointer, content] of first.contents) expect(checkContent({ pointer, ...content })).toMatchObject(content);
  expect(rowsOf(sealed({ ...request, title: 'Other' }))).not.toEqual(rowsOf(first));
});

test('a large value has a row of its own, and so has one for which the shared row has no room', () => {
  const [facts, metadata, resume_state] = ['f', 'm', 'r'].map((letter) => ({ text: letter.repeat(3000) }));
  const context = { ...request.context, summary: 's'.repeat(5000), facts };
  const large = sealed({ ...request, context, metadata, resume_state });
  expect([rowsOf(large).size, bytesBehind(large.command.body.context.summary)]).toEqual([3, 5 * 1024]);
});

test('what rules compare has the same pointer whatever else its command holds', () => {
  const action = { name: 'pay', category: 'spend_money', args: { iban: 'DE-1' } };
  const { request_id, body } = sealed({ ...request, question: undefined, action }).command;
  expect(sealed({ action, redemption_key: 'k' }, { type: 'handoff.redeem', request_id }).command.body.action).toEqual(
    body.action,
  );
  const [one, other] = ['One', 'Other'].map((rationale) => {
    const answer = { output: { to: 'Ada' }, constraints: ['Today'], rationale, context: { summary: rationale } };
    return sealed(answer, { type: 'handoff.answer', request_id }).command.body;
  });
  expect([one.output, one.constraints]).toEqual([other.output, other.constraints]);
});

test('a preview holds while the words to be spoken are the same', () => {
  const idOf = (fields) => callPlanOf(policy, sealed({ ...request, ...fields }).command, []).preview_id;
  expect(idOf({ metadata: { attempt: 2 } })).toBe(idOf({}));
  expect(idOf({ title: 'Other' })).not.toBe(idOf({}));
});

test('another agent that guesses a context does not get its hash', () => {
  expect(sealed(request, { id: 'b' }).command.context.hash).not.toBe(sealed(request).command.context.hash);
});

test('a pointer is refused in a field that is kept, too', () => {
  const [pointer] = sealed(request).contents.keys();
  expect(() => sealed({ ...request, idempotency_key: pointer })).toThrow(/holds a pointer/);
});
