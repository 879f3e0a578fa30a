import type { Bus } from '../../bus/bus.ts';
import type { AgentTopics } from '../../bus/log/agent-topics.ts';
import { serveAssignedPartitions } from '../../bus/log/assignment.ts';
import { keepPrepared } from '../../bus/log/keep-prepared.ts';
import { Position } from '../../bus/log/position.ts';
import { TOPIC } from '../../bus/log/topics.ts';
import { requirePolicyFits } from '../../bus/policy-file.ts';
import type { Closable } from '../../bus/ports.ts';
import { retryForever } from '../../bus/runtime.ts';
import { upgradeRules } from '../../bus/upgrade.ts';
import type { Rules } from '../../core/engine/decide.ts';
import { serviceActor } from '../../core/intake/intake.ts';
import { timeZonesOf } from '../../core/schedule/zone-data.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Policy } from '../../schemas/policy.ts';
import { offerWaitingWork } from './moved-offers.ts';
import { Outbox } from './outbox.ts';
import { Redelivery } from './redelivery.ts';
import { PartitionScheduler } from './scheduler.ts';
import { Shard, type ShardObserver } from './shard.ts';
import { Unsettled } from './unsettled.ts';
import { keepVault } from './vault-keeper.ts';

export interface RouterOptions {
  /** Left out in embedded mode, where no agent could read them. */
  agentTopics?: AgentTopics;
  /** The policy file that this process started with, without its addresses. */
  startPolicy?: { policy: Policy; text: string };
  /** Asked before `startPolicy` is applied. */
  isNewPolicy?(policy: Policy): Promise<boolean>;
  /** On a cluster that was filled from a data folder: where each partition of `events` ended then. */
  movedAt?: number[];
  /** Where no older process can be running, as in embedded mode: moves to this release's rules before anything else. */
  upgradeAtStart?: boolean;
  observer?: ShardObserver;
  /** Other rules than this release's, to try a mixed fleet. */
  rules?: Rules;
  onFatal(error: unknown): void;
}

export interface Router extends Closable {
  /** Rejects with the reason while the router is not ready. */
  ready(): Promise<void>;
}

export function startRouter(bus: Bus, options: RouterOptions): Router {
  const { agentTopics, startPolicy, upgradeAtStart, observer, rules, onFatal } = options;
  const { log, runtime } = bus;
  const shards = new Map<number, Shard>();
  const stop = new AbortController();
  // Deadlines that passed while the server was stopped wait for the upgrade, so that the newest rules fire them.
  let upgrading = upgradeAtStart;

  const serve = async (partition: number, held: AbortSignal): Promise<void> => {
    const loadSent = (): Promise<Position> => Position.load(log, runtime, 'router', TOPIC.events, partition);
    const redelivery = agentTopics && new Redelivery(bus, agentTopics, partition);
    const sent = redelivery && (await retryForever(runtime, 'load a position', held, loadSent));
    const outbox = sent && new Outbox(bus, agentTopics, partition, sent, redelivery);
    const movedAt = options.movedAt?.[partition];
    sent?.advance(movedAt ?? 0);
    // Until the cluster's first decision, so a router that dies halfway leaves the offers to the next.
    const beforeServing = async (position: number): Promise<void> => {
      if (outbox && position === movedAt) await offerWaitingWork(bus, outbox, partition, held);
    };
    const scheduler = new PartitionScheduler(bus, partition, () => !upgrading);
    const unsettled = new Unsettled();
    const shard = new Shard(bus, partition, {
      outbox,
      observer,
      rules,
      beforeServing,
      onWon: (offset, records) => bus.vault?.inUse && unsettled.add(offset, records),
      onIndexEntries: scheduler.onIndexEntries,
    });
    shards.set(partition, shard);
    try {
      await Promise.all([
        shard.run(held),
        scheduler.run(shard, held),
        redelivery?.run(held),
        keepVault(bus, partition, unsettled, held),
      ]);
    } finally {
      await outbox?.sent.close();
    }
  };
  const assignment = serveAssignedPartitions(log, runtime, { group: 'router', topic: TOPIC.commands, serve, onFatal });

  let applied = false;
  const applyAtStart = async (): Promise<void> => {
    if (upgradeAtStart) {
      const upgraded = await retryForever(runtime, 'upgrade the rules', stop.signal, () =>
        upgradeRules(bus, serviceActor('router'), stop.signal),
      );
      upgrading = false;
      if (upgraded.changed) runtime.logger.info({ rules_version: upgraded.rules_version }, 'rules upgraded');
    }
    if (!startPolicy) return void (applied = true);
    const { policy, text } = startPolicy;
    const isNew = async (): Promise<boolean> => options.isNewPolicy?.(policy) ?? true;
    if (await retryForever(runtime, 'read the policy in force', stop.signal, isNew)) {
      const command = bus.prepare({
        type: 'policy.apply',
        actor: serviceActor('router'),
        body: { policy, text, at_start: true, time_zones: timeZonesOf(policy) },
      });
      requirePolicyFits(command, bus.installation);
      const { data } = await retryForever(runtime, 'apply the policy', stop.signal, () =>
        bus.submit(command, stop.signal),
      );
      runtime.logger.info({ policy_version: data?.version, from_file: data?.changed }, 'policy in force');
    }
    applied = true;
  };
  const failed = (error: unknown): void => (stop.signal.aborted ? undefined : onFatal(error));
  const starting = applyAtStart().catch(failed);
  const preparing =
    agentTopics && keepPrepared(bus, stop.signal, (policy) => agentTopics.prepareAll(policy)).catch(failed);

  return {
    async ready() {
      const serving = assignment.held()?.every((partition) => shards.get(partition)?.servingAt !== undefined);
      if (!applied || !serving) throw new PassdownError('unavailable', 'The router is catching up');
    },
    async close() {
      stop.abort();
      await Promise.all([starting, preparing, assignment.close()]);
    },
  };
}
