// The vault through real processes, on either back end.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { partitionOfTask } from '../../core/handoffs/ids.ts';
import { FIELDS } from '../../core/vault/fields.ts';
import { pointersOf } from '../../core/vault/pointers.ts';
import { Handoff } from '../../schemas/handoff.ts';
import { decideToolCalls } from '../../sdk/adapters/tool-approvals.ts';
import { verifyHops } from '../../sdk/index.ts';
import { awaitingPeople } from '../support/examples.ts';
import { filler } from '../support/fake-secrets.ts';
import { Visitor } from '../support/inbox.ts';
import { aRequest } from '../support/requests.ts';
import { Site } from '../support/site.ts';
import { everythingKept, placesWith } from '../support/vault.ts';

const policyWith = (vault) => `
${vault}
agents: { a: {}, b: { capabilities: [work] }, c: { capabilities: [work] } }
humans: { ann: { roles: [review] }, bob: { roles: [review] } }
tools:
  pay:
    category: spend_money
    editable: { iban: { pattern: '^DE' }, amount: { maximum: 900 } }
    rules:
      - { if: 'args.iban.startsWith("KP")', deny: Not to this country }
      - { ask: true }
fallback: { role: review }`;

const IBAN = 'DE89370400440532013000';
const pay = (args = {}) => ({ name: 'pay', category: 'spend_money', args: { iban: IBAN, amount: 5, ...args } });
const paying = (fields = {}) => aRequest({ question: undefined, action: pay(), ...fields });
const FOR_B = { handoff_reason: 'competence_boundary', capability: 'work' };

const POINTER = `sealed:${'0'.repeat(24)}:${'0'.repeat(64)}`;

/** Long enough that no ciphertext or hash holds it by chance. */
const MARK = 'Zyxwvutsrq';
const mark = (field) => `${MARK} ${field} ${field.replace(/\W/g, '')}@example.org`;
const aContext = (name) => ({
  summary: mark(`${name} summary`),
  facts: { [mark('key')]: mark('fact') },
  pointers: [`customer://${MARK}`],
  trace: [{ kind: MARK, name: MARK, input: mark('input'), output: { list: [mark('output')] }, error: MARK }],
  attempts: [{ approach: mark('approach'), outcome: mark('outcome') }],
});
const anAction = () => pay({ name: mark('name'), lines: [{ [mark('key')]: mark('line') }] });
const aVerdict = () => ({ rationale: mark('rationale'), constraints: [mark('constraint')] });

/** The sealed fields of a table, as paths. With a body, only those in which it has the marker. */
function sealedPaths(fields, path, bodies = undefined) {
  return Object.entries(fields).flatMap(([name, fieldClass]) => {
    const values = bodies?.flat().flatMap((body) => body?.[name] ?? []);
    if (typeof fieldClass === 'object') return sealedPaths(fieldClass, `${path}.${name}`, values);
    const sealed = fieldClass !== 'kept' && fieldClass !== 'permanent';
    return sealed && (!values || JSON.stringify(values).includes(MARK)) ? `${path}.${name}` : [];
  });
}

export function sealingSuite(cluster = undefined) {
  let site;
  /** From before the vault was turned on. */
  const old = {};
  const applyPolicy = async (vault) =>
    expect(await site.call('admin', 'PUT', '/v1/policy', policyWith(vault))).toMatchObject({ status: 200 });
  const approve = async (id, fields = {}) => {
    const { action_hash } = await site.read(id, 'human:ann');
    return site.act('human:ann', 'answer', id, { choice: 'approve', action_hash, ...fields });
  };
  const ended = async (fields) => {
    const request = paying(fields);
    const { request_id } = await site.request('a', request);
    expect(await approve(request_id, { rationale: 'She called us' })).toMatchObject({ status: 200 });
    return { request, request_id, task_id: request.task_id };
  };
  const redeem = (id, action) => site.act('agent:a', 'redeem', id, { action, redemption_key: 'k' });
  const erase = (body) => site.post('admin', '/v1/erasures', body);

  beforeAll(async () => {
    site = await Site.start({ policy: policyWith(''), cluster, names: cluster && ['gateway', 'router', 'ledger'] });
    const action = pay({ iban: 'DE-old' });
    old.approved = await ended({ action });
    old.request = paying({ action });
    old.open = await site.request('a', old.request);
    old.refusal = await site.post('agent:a', '/v1/handoffs', paying());
    old.erasure = await erase({ task_id: old.approved.task_id });
    await applyPolicy('vault: {}');
  });
  afterAll(() => site?.stop());

  test('it is turned on in a running installation, and older work goes on', async () => {
    expect(old.refusal.body.code).toBe('personal_data');
    expect(old.erasure.body.code).toBe('no_vault');
    expect((await site.request('a', old.request)).request_id).toBe(old.open.request_id);
    expect(await redeem(old.approved.request_id, pay({ iban: 'DE-other' }))).toMatchObject({ status: 409 });
    expect(await redeem(old.approved.request_id, old.approved.request.action)).toMatchObject({ status: 200 });
    const { body } = await approve(old.open.request_id, { args: { iban: 'DE-old', amount: 4 } });
    expect(body.approved_action.args).toEqual({ iban: 'DE-old', amount: 4 });
    expect((await erase({ task_id: old.approved.task_id })).body.remains[0]).toMatch(/1 handoff from before the vault/);
  });

  test('a marker in every free field of every command is shown to the parties, and kept nowhere', async () => {
    const sent = {};
    const send = async (who, type, path, body, status = 200) => {
      (sent[type] ??= []).push(body);
      const answer = await site.post(who, path, body);
      expect(answer).toMatchObject({ status });
      return answer.body;
    };
    const act = (who, verb, id, body) =>
      send(who, `handoff.${verb}`, `/v1/handoffs/${id}/${verb.replace('message', 'messages')}`, body);
    const request = async (fields) => {
      const own = { metadata: { note: mark('metadata') }, resume_state: mark('state'), subjects: [mark('subject')] };
      const body = aRequest({
        title: mark('title'),
        context: aContext('first'),
        question: undefined,
        ...own,
        ...fields,
      });
      return (await send('agent:a', 'handoff.request', '/v1/handoffs', body, 202)).request_id;
    };

    const passed = await request({ ...FOR_B, action: { ...anAction(), name: 'look', category: 'read' } });
    const { lease, handoff } = await site.claim('b');
    expect(handoff.hops[0].context).toMatchObject(aContext('first'));
    const pass = { lease, handoff_reason: 'irreversible_action', context: aContext('second'), action: anAction() };
    await act('agent:b', 'pass', passed, { ...pass, proposal: { choice: 'approve', ...aVerdict() } });
    await act('admin', 'reassign', passed, { human: 'ann', note: mark('note') });
    const { action_hash } = await site.read(passed, 'human:ann');
    const args = { iban: `DE ${MARK}` };
    await act('human:ann', 'answer', passed, { choice: 'approve', action_hash, args, ...aVerdict() });
    const action = { ...anAction(), args: { ...anAction().args, ...args } };
    await act('agent:a', 'redeem', passed, { action, redemption_key: 'k' });
    const view = Handoff.parse(await site.read(passed, 'agent:a'));
    expect(view).toMatchObject({
      ...aVerdict(),
      approved_action: action,
      requested_action: anAction(),
      resume_state: mark('state'),
      pointers: [`customer://${MARK}`],
      subjects: [mark('subject')],
    });
    expect(view.hops.at(-1).context.summary).toContain(mark('note'));
    expect([verifyHops(view.hops), pointersOf(view)]).toEqual([true, []]);
    expect(verifyHops([{ ...view.hops[0], context: { ...view.hops[0].context, summary: 'Other' } }])).toBe(false);

    const free = await request(FOR_B);
    const again = { ...pass, ...FOR_B, action: undefined, proposal: { output: mark('proposal') } };
    await act('agent:b', 'pass', free, { ...again, lease: (await site.claim('b')).lease });
    const answer = { lease: (await site.claim('c')).lease, output: [mark('output')], context: aContext('third') };
    await act('agent:c', 'answer', free, answer);
    expect(await site.read(free)).toMatchObject({ output: answer.output, answer_context: answer.context });

    const properties = { z: { type: 'string', title: mark('field') }, a: { type: 'number' } };
    const form = await request({ answer_schema: { type: 'object', properties, additionalProperties: false } });
    await act('human:ann', 'message', form, { text: mark('message') });
    const unfit = await site.act('human:ann', 'answer', form, { output: { a: MARK, [MARK]: 1 } });
    expect(unfit.body.message).toBe('output.a must be a number; output has a field that the form lacks');
    const { answer_schema, messages } = await site.read(form, 'agent:a');
    expect([Object.keys(answer_schema.properties), messages[0].text]).toEqual([['z', 'a'], mark('message')]);

    const failed = await request(FOR_B);
    await act('agent:b', 'fail', failed, { lease: (await site.claim('b')).lease, error: { message: mark('error') } });
    const choices = ['x', 'y'].map((id) => ({ id, label: mark(`label ${id}`), effect: mark(`effect ${id}`) }));
    const declined = await request({ question: { text: mark('question'), choices } });
    await act('human:ann', 'decline', declined, { rationale: mark('no') });
    await act('agent:a', 'cancel', await request({}), { rationale: mark('cancel') });
    const instructions = ['allow', 'forbid'].map((stance) => ({
      source: stance,
      subject: 'refund',
      stance,
      text: mark(stance),
    }));
    const check = {
      task_id: 't',
      action: anAction(),
      instructions,
      context: aContext('check'),
      subjects: [mark('subject')],
    };
    const { reasons } = await send('agent:a', 'check.request', '/v1/checks', check);
    expect(reasons.at(-1).question.choices[1].label).toBe(`forbid: ${mark('forbid')}`);

    const pathsOf = (bodiesOf) =>
      Object.keys(FIELDS).flatMap((type) => sealedPaths(FIELDS[type], type, bodiesOf(type)));
    expect(pathsOf((type) => sent[type] ?? [])).toEqual(pathsOf(() => undefined));
    const { task_id } = view;
    await expect.poll(async () => (await site.get('auditor', '/v1/ledger/checkpoints')).status).toBe(200);
    const kept = await everythingKept(site);
    expect(placesWith(kept, task_id).length).toBeGreaterThanOrEqual(3);
    expect(placesWith(kept, MARK)).toEqual([]);
  });

  describe.each([
    ['vault: {}', 'ann@example.org', 1],
    ['vault: {}\npii: pointers_only', '[email]', 1],
    ['', '[email]', 0],
  ])('under %j, a trace says %s', (vault, email, erasable) => {
    const [said, shown] = [`ann@example.org has ghp_${filler(36)}`, `${email} has [secret]`];
    const action = pay({ iban: 'DE-1' });
    beforeAll(() => applyPolicy(vault));
    afterAll(() => applyPolicy('vault: {}'));

    /** `begin` starts a call that waits for a person. */
    async function expectShown(begin, subjects) {
      const { task_id } = aRequest();
      const running = begin(await site.agent('a'), task_id);
      const [{ request_id, hops }] = await awaitingPeople(site, task_id);
      expect(hops[0].context.trace[0].input).toBe(shown);
      await approve(request_id);
      await running;
      // The last subject erases it, and the others show that it was about them too.
      for (const subject of erasable ? subjects.slice(0, -1) : []) {
        await site.post('admin', '/v1/holds', { subject });
        expect((await erase({ task_id })).body.code).toBe('on_hold');
        await site.post('admin', '/v1/holds/release', { subject });
      }
      const { body } = await erase({ subject: subjects.at(-1) });
      expect(body).toMatchObject(erasable ? { erased: [{ task_id }] } : { code: 'no_vault' });
    }

    test('from a guarded tool, whose subjects join its task’s', () =>
      expectShown(
        async (client, task_id) => {
          const task = client.task(task_id, { subjects: ['customer://1'] });
          await task.trace.call('look', said, () => 'customer://1');
          const tool = task.tool({ name: 'pay', category: 'spend_money', run: () => 'paid' });
          expect(await tool(action.args, { subjects: ['customer://2'] })).toMatchObject({ ran: true });
        },
        ['customer://1', 'customer://2'],
      ));

    test('from an adapter', () =>
      expectShown(
        async (client, task_id) => {
          const calls = [{ call: { id: '1', name: 'pay', args: action.args }, place: 0 }];
          const history = [{ kind: 'tool_call', name: 'look', input: said }];
          const verdicts = await decideToolCalls(client, calls, history, { task_id, subjects: ['customer://3'] });
          expect(verdicts).toEqual([{ approved: true }]);
        },
        ['customer://3'],
      ));

    test('from the hook, and from POST /v1/masks', async () => {
      const [session_id, transcript_path] = [aRequest().task_id, join(site.folder, 'transcript.jsonl')];
      const call = { type: 'tool_use', id: '1', name: 'look', input: said };
      writeFileSync(transcript_path, JSON.stringify({ message: { role: 'assistant', content: [call] } }));
      const input = {
        session_id,
        transcript_path,
        hook_event_name: 'PreToolUse',
        tool_name: 'pay',
        tool_input: action.args,
      };
      await site.cli('agent:a', ['hook', 'claude-code', '--wait', '0'], { input: JSON.stringify(input) });
      const [{ hops }] = await awaitingPeople(site, `claude-code:${session_id}`);
      expect(hops[0].context.trace[0].input).toBe(shown);
      expect((await site.post('agent:a', '/v1/masks', { value: said })).body).toEqual({ value: shown });
    });
  });

  test('agents see their own words through the SDK, and a cold target sees no context', async () => {
    const [a, b] = [await site.agent('a'), await site.agent('b')];
    const seen = [];
    const worker = b.work((handoff) => (seen.push(handoff), { answer: { output: { to: 'mia@example.org' } } }));
    const request = aRequest({ ...FOR_B, question: undefined, context: aContext('own') });
    expect(await a.handoff(request)).toMatchObject({ title: request.title, output: { to: 'mia@example.org' } });
    await a.handoff({ ...request, idempotency_key: 'k2', handoff_reason: 'tool_failure' });
    await worker.stop();
    expect(seen[0].hops[0].context).toMatchObject(aContext('own'));
    expect(seen.at(-1).hops[0].context).toEqual({ pointers: aContext('own').pointers });
    const instructions = ['allow', 'forbid'].map((stance) => ({
      source: 's',
      subject: 'x',
      stance,
      text: 'w'.repeat(700),
    }));
    const { reasons } = await a.check({ task_id: 't', instructions });
    expect(reasons[0].question.choices[0].label).toBe(`s: ${'w'.repeat(600)}…`);
  });

  test('rules and bounds judge the sealed values', async () => {
    const denied = await site.post('agent:a', '/v1/handoffs', paying({ action: pay({ iban: 'KP00' }) }));
    expect(denied.body).toMatchObject({ code: 'denied' });
    const { request_id } = await site.request('a', paying());
    expect((await approve(request_id, { args: { iban: 'FR14' } })).body).toMatchObject({ path: 'args.iban' });
  });

  test.each([
    ['a secret', { context: { summary: `key AKIA${'Q7ZP2M4X'.repeat(2)}` } }, 'secret_found'],
    ['personal data in an id', { idempotency_key: 'mia@example.org' }, 'personal_data'],
    ['a card that is sent as a number', { action: pay({ card: 4111111111111111 }) }, 'personal_data'],
    [
      'too many texts',
      { action: pay(Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`a${n}`, `v${n}`]))) },
      'too_large',
    ],
  ])('%s is still refused', async (_, fields, code) => {
    expect((await site.post('agent:a', '/v1/handoffs', paying(fields))).body).toMatchObject({ code });
  });

  test.each([
    ['title', { title: `See ${POINTER}` }],
    ['context.facts.seen[1]', { context: { summary: 's', facts: { seen: ['a', POINTER] } } }],
    ['action.args.<key>', { action: pay({ [POINTER]: 1 }) }],
  ])('a pointer in %s is refused, and the field is named', async (path, fields) => {
    const { body } = await site.post('agent:a', '/v1/handoffs', paying(fields));
    expect(body).toMatchObject({ code: 'invalid_request', path, detail: expect.stringContaining('holds a pointer') });
  });

  describe('erasure', () => {
    // Each partition applies retention in its own time, so an erasure speaks only for the tasks that share its partition.
    const [OPEN, HELD, DUE] = Array.from({ length: 100 }, (_, n) => `retained-${n}`).filter(
      (id) => partitionOfTask(id, 4) === 0,
    );

    test('leaves the outcome, and nothing brings the words back', async () => {
      const { request, request_id, task_id } = await ended();
      expect((await erase({ task_id, reason: `Asked from ${IBAN}` })).body).toMatchObject({
        code: 'personal_data',
        path: 'reason',
        detail: expect.stringMatching(/^reason .* for ever/),
      });
      const erased = await site.cli('admin', ['erase', '--task', task_id, '--reason', 'Request 17']);
      expect(erased).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/\d+ values[^]*Reason: Request 17[^]*What remains/),
      });
      expect((await site.post('agent:a', '/v1/handoffs', request)).body.code).toBe('erased');
      expect((await redeem(request_id, pay())).body.code).toBe('erased');
      const next = await site.request('a', { ...request, idempotency_key: 'k2' });
      expect(next).toMatchObject({ title: request.title, action: pay() });

      const view = Handoff.parse(await site.read(request_id));
      expect(view).toMatchObject({ erased: true, status: 'completed', choice: 'approve', title: '[erased]' });
      expect(view).toMatchObject({ answered_by: { id: 'ann' }, action: { args: { iban: '[erased]', amount: 5 } } });
      expect(JSON.stringify(view)).not.toMatch(/called us|txn:|deposits/);
      expect(verifyHops(view.hops)).toBe(true);
      expect((await erase({ task_id })).body.code).toBe('handoff_open');
    });

    test('leaves a choice’s id in the inbox’s list of what has ended', async () => {
      const { request_id, task_id, question } = await site.request('a', aRequest());
      const [{ id, label }] = question.choices;
      await site.act('human:ann', 'answer', request_id, { choice: id });
      const visitor = await Visitor.with(site.url, { token: site.token('human:ann') });
      const row = async () => (await visitor.get(`queue?view=ended&q=${task_id}`)).body.rows[0];
      expect(await row()).toMatchObject({ answer: label });
      await erase({ task_id });
      expect(await row()).toMatchObject({ title: '[erased]', answer: id });
    });

    test('of a subject takes all their tasks or none, and a hold covers tasks that come later', async () => {
      const subject = 'customer://77';
      const early = await site.cli('admin', ['hold', '--subject', subject, '--reason', 'Case 9']);
      expect(early).toMatchObject({ code: 0, stdout: expect.stringContaining('check its spelling') });
      const [one, two, other] = [
        await ended({ subjects: [subject] }),
        await ended({ subjects: [subject, 'customer://78', subject] }),
        await ended(),
      ];
      expect((await erase({ task_id: one.task_id })).body).toMatchObject({
        code: 'on_hold',
        detail: expect.stringContaining(one.task_id),
      });
      expect((await site.post('admin', '/v1/holds', { subject })).body).toEqual({
        held: true,
        changed: false,
        tasks: 2,
      });
      expect((await site.post('admin', '/v1/holds', { task_id: 'mistyped' })).body.tasks).toBe(0);
      await site.post('admin', '/v1/holds/release', { task_id: 'mistyped' });
      const released = await site.cli('admin', ['hold', '--task', one.task_id, '--release']);
      expect(released.stdout).toContain('had no hold of its own');
      expect((await site.get('auditor', '/v1/holds')).body.holds).toMatchObject([{ subject, reason: 'Case 9' }]);
      await site.post('admin', '/v1/holds/release', { subject });
      expect((await site.post('admin', '/v1/holds', { task_id: two.task_id })).body.tasks).toBe(1);
      expect(await erase({ subject })).toMatchObject({ status: 409 });
      expect((await site.read(one.request_id)).erased).toBeUndefined();
      await site.post('admin', '/v1/holds/release', { task_id: two.task_id });

      const { erased } = (await erase({ subject })).body;
      expect(Object.fromEntries(erased.map(({ task_id, other_subjects }) => [task_id, other_subjects]))).toEqual({
        [one.task_id]: 0,
        [two.task_id]: 1,
      });
      expect((await site.read(two.request_id)).erased).toBe(true);
      expect((await site.read(other.request_id)).erased).toBeUndefined();
      expect((await erase({ subject })).body.erased).toEqual([]);
      expect(await erase({ task_id: 'no-such-task' })).toMatchObject({ status: 404 });
    });

    test('by retention spares what is open or held', async () => {
      const [open, held] = [await site.request('a', paying({ task_id: OPEN })), await ended({ task_id: HELD })];
      await site.post('admin', '/v1/holds', { task_id: HELD });
      const due = await ended({ task_id: DUE });
      await applyPolicy('vault: { retain: 1s }');
      await expect.poll(async () => (await site.read(due.request_id)).erased).toBe(true);
      for (const { request_id } of [open, held]) expect((await site.read(request_id)).erased).toBeUndefined();
      await applyPolicy('vault: {}');
    });

    test('is in the ledger, which still verifies', async () => {
      const erasures = (await site.verifiedEvents()).filter(({ type }) => type === 'task.erased');
      expect(erasures).toContainEqual(
        expect.objectContaining({
          actor: expect.objectContaining({ kind: 'admin' }),
          data: expect.objectContaining({ reason: 'Request 17' }),
        }),
      );
      expect(erasures.filter(({ task_id }) => [OPEN, HELD, DUE].includes(task_id))).toMatchObject([
        { task_id: DUE, data: { why: 'retention', retain: '1s' } },
      ]);
    });
  });
}
