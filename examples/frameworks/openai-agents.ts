// An OpenAI Agents SDK agent whose refunds need approval. Stop it while it waits, start it again, and it goes on.
// The model is scripted, so that this runs without a key. Needs Node 22.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, run, RunState, setTracingDisabled, tool } from '@openai/agents';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from '@openai/agents/testing';
import { Passdown } from 'passdown';
import { resolveApprovals } from 'passdown/openai-agents';
import { z } from 'zod';

const [ticket = 'ticket-77'] = process.argv.slice(2);
const saved = `${ticket}.state.json`;
setTracingDisabled(true);

const script = modelResponder(({ request }) => {
  const results = [request.input]
    .flat()
    .flatMap((item) => (typeof item !== 'string' && 'output' in item ? [item.output] : []));
  if (results.length === 0) return [functionCall('track', { order: 'order://77' }, { callId: 'call_1' })];
  if (results.length === 1) return [functionCall('refund', { order: 'order://77', amount: 500 }, { callId: 'call_2' })];
  return [assistantMessage(`Outcome: ${JSON.stringify(results.at(-1))}`)];
});

const agent = new Agent({
  name: 'Support',
  model: new ScriptedModel([script, script, script]),
  tools: [
    tool({
      name: 'track',
      description: 'Where is the parcel?',
      parameters: z.object({ order: z.string() }),
      execute: () => (console.log('tool ran: track'), 'lost'),
    }),
    tool({
      name: 'refund',
      description: 'Pays the customer back',
      parameters: z.object({ order: z.string(), amount: z.number() }),
      needsApproval: true,
      execute: ({ amount }) => (console.log(`tool ran: refund ${amount}`), `refunded ${amount}`),
    }),
  ],
});

const passdown = new Passdown();
const input = existsSync(saved)
  ? await RunState.fromString(agent, readFileSync(saved, 'utf8'))
  : 'Please refund order 77.';
let result = await run(agent, input);
while (result.interruptions.length > 0) {
  writeFileSync(saved, result.state.toString());
  await resolveApprovals(passdown, result.state, { task_id: ticket, categories: { refund: 'spend_money' } });
  result = await run(agent, result.state);
}
rmSync(saved, { force: true });
console.log(result.finalOutput);
await passdown.close();
