import { generateText, tool } from 'ai';
import { z } from 'zod';
import { scriptedModel } from '../../examples/frameworks/ai-model.ts';
import { resolveApprovals } from '../../sdk/ai/index.ts';
import { toolApprovals } from '../suites/tool-approvals.ts';

toolApprovals('frameworks/ai.ts', async (prompt, amounts, ran) => {
  const settings = {
    model: scriptedModel([amounts.map((amount) => ({ toolName: 'refund', input: { amount } }))]),
    tools: {
      refund: tool({ inputSchema: z.object({ amount: z.number() }), execute: ({ amount }) => ran.push(amount) }),
    },
    toolApproval: { refund: 'user-approval' },
  };
  const asked = [{ role: 'user', content: prompt }];
  const saved = JSON.stringify([...asked, ...(await generateText({ ...settings, messages: asked })).responseMessages]);
  let resumed = 0;
  return async (client, options) => {
    // A history that was trimmed or added to must find the same handoffs.
    const messages = [...Array(resumed++).fill({ role: 'user', content: 'Hello' }), ...JSON.parse(saved)];
    messages.push(await resolveApprovals(client, messages, options));
    return (await generateText({ ...settings, messages })).text;
  };
});
