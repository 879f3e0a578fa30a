import type { AgentTopics } from '../../bus/agent-topics.ts';
import type { Bus } from '../../bus/bus.ts';
import type { Closable } from '../../bus/ports.ts';
import { Position } from '../../bus/position.ts';
import { persist } from '../../bus/runtime.ts';
import { serveShares } from '../../bus/shares.ts';
import { TOPIC } from '../../bus/topics.ts';
import { serviceActor } from '../../core/intake/intake.ts';
import type { Rules } from '../../core/rules/decide.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Policy } from '../../schemas/policy.ts';
import { Outbox } from './outbox.ts';
import { Shard, type ShardObserver } from './shard.ts';
import { Upkeep } from './upkeep.ts';

export interface RouterOptions {
  /** Left out in embedded mode, where no agent could read them. */
  agentTopics?: AgentTopics;
  /** The policy file that this process started with, without its addresses. */
  startPolicy?: { policy: Policy; text: string };
  observer?: ShardObserver;
  /** Other rules than this release's, to try a mixed fleet. */
  rules?: Rules;
  onFatal(error: unknown): void;
}

export interface Router extends Closable {
  /** Rejects with the reason while it is not. */
  ready(): Promise<void>;
}

export function startRouter(bus: Bus, { agentTopics, startPolicy, observer, rules, onFatal }: RouterOptions): Router {
  const { log, runtime } = bus;
  const shards = new Map<number, Shard>();
  const stop = new AbortController();

  const serve = async (partition: number, held: AbortSignal): Promise<void> => {
    const loadSent = (): Promise<Position> => Position.load(log, runtime, 'router', TOPIC.events, partition);
    const outbox =
      agentTopics && new Outbox(bus, agentTopics, partition, await persist(runtime, 'load a position', held, loadSent));
    const upkeep = new Upkeep(bus, partition);
    const shard = new Shard(bus, partition, { outbox, observer, rules, onMarks: upkeep.onMarks });
    shards.set(partition, shard);
    try {
      await Promise.all([shard.run(held), upkeep.run(shard, held)]);
    } finally {
      await outbox?.sent.close();
    }
  };
  const shares = serveShares(log, runtime, { group: 'router', topic: TOPIC.commands, serve, onFatal });

  let applied = !startPolicy;
  const applyAtStart = async (): Promise<void> => {
    if (!startPolicy) return;
    const { policy, text } = startPolicy;
    const command = bus.seal({
      type: 'policy.apply',
      actor: serviceActor('router'),
      body: { policy, text, at_start: true },
    });
    const { data } = await persist(runtime, 'apply the policy', stop.signal, () => bus.submit(command, stop.signal));
    runtime.logger.info({ policy_version: data?.version, from_file: data?.changed }, 'policy in force');
    applied = true;
    if (agentTopics)
      await persist(runtime, 'prepare the agents’ topics', stop.signal, () => agentTopics.prepare(policy));
  };
  const starting = applyAtStart().catch((error: unknown) => (stop.signal.aborted ? undefined : onFatal(error)));

  return {
    async ready() {
      const serving = shares.held()?.every((partition) => shards.get(partition)?.servingAt !== undefined);
      if (!applied || !serving) throw new PassdownError('unavailable', 'The router is catching up');
    },
    async close() {
      stop.abort();
      await Promise.all([starting, shares.close()]);
    },
  };
}
