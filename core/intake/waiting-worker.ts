// Names a waiting worker in a request that has passed intake, so that its own decision can grant the lease.
import type { Command, NamedWorker } from '../../schemas/commands.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Policy } from '../../schemas/policy.ts';
import { canonical } from '../engine/canonical.ts';
import { planFor } from '../handoffs/route.ts';
import { opened } from '../vault/open.ts';
import type { Open } from '../vault/pointers.ts';
import type { PreparedCommand } from './intake.ts';

/** The version of the rules that knows a command's `worker`. */
export const NAMED_WORKER_VERSION = 2;

/** The agent with which a request's route would begin. It is a hint: the router decides. */
export function likelyAgentOf({ command, contents }: PreparedCommand, policy: Policy): string | undefined {
  const { actor, body } = command as Command<'handoff.request'>;
  const { handoff_reason, capability, action } = body;
  const open: Open | undefined = contents && ((value) => opened(value, contents));
  const on_behalf_of = actor.on_behalf_of ?? body.on_behalf_of;
  try {
    const transfer = { source_agent: actor.id, handoff_reason, capability, action, on_behalf_of, open };
    return planFor(policy, transfer, true).steps[0]?.agent;
  } catch (error) {
    if (error instanceof PassdownError) return undefined;
    throw error;
  }
}

/** The command's id and content hash stay, so a repeat that names another worker is still a repeat. */
export function withWorker(prepared: PreparedCommand, worker: NamedWorker): PreparedCommand {
  const { command, text } = prepared;
  const v = Math.max(command.v, NAMED_WORKER_VERSION);
  return {
    ...prepared,
    command: { ...command, v, worker },
    // `v` and `worker` are the last keys in canonical order, so the body need not be written again.
    text: `${text.slice(0, -`"v":${command.v}}`.length)}${canonical({ v, worker }).slice(1)}`,
  };
}
