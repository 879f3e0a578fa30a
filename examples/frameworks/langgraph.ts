// A LangGraph agent whose refund tool asks a person first. Stop it while it waits, start it again, and it goes on.
// The model is scripted, so that this runs without a key.
import { AIMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { Passdown } from 'passdown';
import { handOff, runGraph } from 'passdown/langgraph';
import { z } from 'zod';
import { FileSaver } from './file-saver.ts';

const [ticket = 'ticket-77'] = process.argv.slice(2);
const passdown = new Passdown();

const refund = tool(
  async (args) => {
    const { request_id, status, choice, approved_action } = handOff({
      title: `Refund ${args.order}?`,
      handoff_reason: 'irreversible_action',
      context: { summary: 'The parcel never arrived.', pointers: [args.order] },
      action: { name: 'refund', category: 'spend_money', args, editable: ['amount'] },
    });
    if (!approved_action) return `not refunded (${choice ?? status})`;
    // A new key each time: should this tool ever run again, the second run is refused.
    await passdown.redeem(request_id, { action: approved_action, redemption_key: crypto.randomUUID() });
    console.log(`tool ran: refund ${String(approved_action.args.amount)}`);
    return `refunded ${String(approved_action.args.amount)}`;
  },
  { name: 'refund', schema: z.object({ order: z.string(), amount: z.number() }) },
);

function model({ messages }: typeof MessagesAnnotation.State): typeof MessagesAnnotation.Update {
  const last = messages.at(-1);
  const tool_calls = [{ id: 'call_1', name: 'refund', args: { order: 'order://77', amount: 500 } }];
  return { messages: new AIMessage(last?.type === 'tool' ? `Outcome: ${last.text}` : { content: '', tool_calls }) };
}

const graph = new StateGraph(MessagesAnnotation)
  .addNode('model', model)
  .addNode('tools', new ToolNode([refund]))
  .addEdge(START, 'model')
  .addConditionalEdges('model', toolsCondition)
  .addEdge('tools', 'model')
  .compile({ checkpointer: new FileSaver(`${ticket}.checkpoints`) });

const config = { configurable: { thread_id: ticket } };
const started = (await graph.getState(config)).createdAt !== undefined;
const input = started ? null : { messages: 'Please refund order 77.' };
const { messages } = await runGraph(passdown, graph, input, config);
console.log(messages.at(-1)?.text);
await passdown.close();
