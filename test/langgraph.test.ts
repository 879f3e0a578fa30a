import { Annotation, Command, interrupt, MemorySaver, START, StateGraph } from '@langchain/langgraph';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { handOff, runGraph } from '../sdk/langgraph/index.ts';
import { answer, awaitingPeople, examplePolicy, handoffsOf, startExample } from './support/examples.ts';
import { QUESTION } from './support/requests.ts';
import { Site } from './support/site.ts';

let site, client;
beforeAll(async () => {
  site = await Site.start({ policy: examplePolicy('frameworks') });
  client = await site.agent('support-agent');
});
afterAll(() => site?.stop());

const State = Annotation.Root({ log: Annotation({ reducer: (all, more) => all.concat(more), default: () => [] }) });
const thread = (thread_id, more = {}) => ({ configurable: { thread_id }, ...more });
const asking = (title, summary = 'Nine deposits.') => ({
  title,
  handoff_reason: 'missing_context',
  context: { summary },
  question: QUESTION,
});

/** The nodes all start at once. */
function graphOf(nodes, checkpointer = new MemorySaver()) {
  const graph = new StateGraph(State);
  for (const [name, node] of Object.entries(nodes)) graph.addNode(name, node).addEdge(START, name);
  return graph.compile({ checkpointer });
}

test('the example is killed while it waits, and its next run acts on the edited approval', async () => {
  const start = () => startExample(site, 'support-agent', 'frameworks/langgraph.ts', ['restart']);
  const first = start();
  const [handoff] = await awaitingPeople(site, 'restart');
  expect(await first.kill()).toMatchObject({ stdout: '' });
  await answer(site, handoff, { choice: 'approve', args: { amount: 50 } });

  expect(await start().ended).toMatchObject({ code: 0, stdout: 'tool ran: refund 50\nOutcome: refunded 50\n' });
  expect(await handoffsOf(site, 'restart')).toMatchObject([{ redeemed_at: expect.any(String) }]);
});

test('parallel interrupts, one of them in a subgraph and answered in reverse, each get their own answer', async () => {
  const node = (name) => () => ({ log: `${name}: ${handOff(asking(name)).rationale}` });
  const graph = graphOf({ a: node('a'), b: node('b'), c: graphOf({ inner: node('c') }, null) });
  const running = runGraph(client, graph, {}, thread('parallel'));
  const handoffs = await awaitingPeople(site, 'parallel', 3);
  for (const handoff of handoffs.sort((x, y) => y.title.localeCompare(x.title)))
    await answer(site, handoff, { choice: 'clear', rationale: `for ${handoff.title}` });
  expect((await running).log.sort()).toEqual(['a: for a', 'b: for b', 'c: for c']);
});

test('a node that asks the same thing three times, and runs again and again, makes three handoffs', async () => {
  let runs = 0;
  const ask = () => handOff(asking('Again?', `Run ${runs}`)).rationale;
  const graph = graphOf({ node: () => (runs++, { log: [ask(), ask(), ask()] }) });
  for (const [input, rationale] of [
    [{}, 'first'],
    [null, 'second'],
    [null, 'third'],
  ]) {
    const stop = new AbortController();
    const running = runGraph(client, graph, input, thread('again', { signal: stop.signal })).catch((error) => error);
    const [handoff] = await awaitingPeople(site, 'again');
    stop.abort();
    expect(await running).toMatchObject({ name: 'AbortError' });
    await answer(site, handoff, { choice: 'clear', rationale });
  }
  expect(await runGraph(client, graph, null, thread('again'))).toEqual({ log: ['first', 'second', 'third'] });
  expect(await handoffsOf(site, 'again')).toHaveLength(3);
});

test('an approval is not given to a node that wants something else when it runs again', async () => {
  let amount = 0;
  const action = () => ({ name: 'refund', category: 'spend_money', args: { amount: (amount += 100) } });
  const graph = graphOf({
    pay: () => ({ log: handOff({ ...asking('Pay?'), question: undefined, action: action() }) }),
  });
  const running = runGraph(client, graph, {}, thread('changed')).catch((error) => error);
  await answer(site, (await awaitingPeople(site, 'changed'))[0], { choice: 'approve' });
  expect(await running).toMatchObject({ code: 'unexpected_result', message: expect.stringMatching(/something else/) });
});

test('a paused thread takes neither new input nor a made-up answer', async () => {
  const graph = graphOf({ node: () => ({ log: handOff(asking('Well?')).choice }) });
  await graph.invoke({}, thread('paused'));
  await expect(runGraph(client, graph, {}, thread('paused'))).rejects.toThrow(/null as the input/);
  const resume = { status: 'completed', choice: 'clear' };
  await expect(graph.invoke(new Command({ resume }), thread('paused'))).rejects.toThrow(/not the result/);
});

test('a handoff that expires resumes the node with no choice', async () => {
  const ask = () => handOff({ ...asking('Well?'), expires_in_seconds: 0.05 });
  const { log } = await runGraph(client, graphOf({ node: () => ({ log: ask() }) }), {}, thread('expires'));
  expect(log).toMatchObject([{ status: 'expired' }]);
  expect(log[0].choice).toBeUndefined();
});

test('an unchanged graph’s own interrupts become handoffs, and the others are left to the caller', async () => {
  const graph = graphOf({
    review: () => ({ log: interrupt({ review: 'Report it?' }) }),
    chat: () => ({ log: interrupt('What is your name?') }),
  });
  const options = {
    toRequest: ({ review }) => review && asking(review),
    toResume: ({ choice }) => choice === 'report',
  };
  const running = runGraph(client, graph, {}, thread('plain'), options);
  await answer(site, (await awaitingPeople(site, 'plain'))[0], { choice: 'clear' });
  const { __interrupt__: left } = await running;
  expect(left).toMatchObject([{ value: 'What is your name?' }]);
  const named = new Command({ resume: { [left[0].id]: 'Ada' } });
  expect(await runGraph(client, graph, named, thread('plain'), options)).toEqual({ log: ['Ada', false] });
});
