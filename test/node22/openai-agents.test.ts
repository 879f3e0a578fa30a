import { Agent, run, RunState, setTracingDisabled, tool } from '@openai/agents';
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from '@openai/agents/testing';
import { z } from 'zod';
import { resolveApprovals } from '../../sdk/openai-agents/index.ts';
import { toolApprovals } from '../suites/tool-approvals.ts';

setTracingDisabled(true);

toolApprovals('frameworks/openai-agents.ts', async (prompt, amounts, ran) => {
  const calls = amounts.map((amount, index) => functionCall('refund', { amount }, { callId: `call_${index}` }));
  const echo = modelResponder(({ request }) => [assistantMessage(JSON.stringify(request.input))]);
  const refund = tool({
    name: 'refund',
    description: 'Pays back',
    parameters: z.object({ amount: z.number() }),
    needsApproval: true,
    execute: ({ amount }) => ran.push(amount),
  });
  const agent = new Agent({ name: 'Support', model: new ScriptedModel([calls, echo, echo]), tools: [refund] });
  const saved = (await run(agent, prompt)).state.toString();
  return async (client, options) => {
    const state = await RunState.fromString(agent, saved);
    await resolveApprovals(client, state, options);
    return (await run(agent, state)).finalOutput;
  };
});
