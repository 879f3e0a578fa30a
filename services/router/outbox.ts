import type { Bus } from '../../bus/bus.ts';
import type { AgentTopics } from '../../bus/log/agent-topics.ts';
import { groupBy } from '../../bus/log/batches.ts';
import type { Position } from '../../bus/log/position.ts';
import { WHOLE_ROW_BYTES } from '../../bus/store/outline.ts';
import { merged } from '../../core/engine/merged.ts';
import type { OutboxRecord } from '../../core/engine/outbox-records.ts';
import { viewFor } from '../../core/handoffs/view.ts';
import { bytesBehind } from '../../core/vault/pointers.ts';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import type { Redelivery } from './redelivery.ts';

/** Sends one partition's outbox records to the agents' topics, at least once. A faulty topic delays no other. */
export class Outbox {
  readonly #bus: Bus;
  readonly #topics: AgentTopics;
  readonly #partition: number;
  readonly #redelivery: Redelivery;
  /** How far in `events` all is sent. It is kept outside the store, so that a rebuild sends no old record again. */
  readonly sent: Position;

  constructor(bus: Bus, topics: AgentTopics, partition: number, sent: Position, redelivery: Redelivery) {
    this.#redelivery = redelivery;
    this.#bus = bus;
    this.#topics = topics;
    this.#partition = partition;
    this.sent = sent;
  }

  async send(outboxRecords: OutboxRecord[], policy: Policy): Promise<void> {
    const whole = outboxRecords.flatMap(({ handoff, full }) => (handoff && full ? handoff : []));
    await this.#bus.payloads.preload(this.#partition, whole);
    await Promise.all(
      [...groupBy(outboxRecords, ({ agent }) => agent)].map(([agent, own]) => this.#sendTo(agent, own, policy)),
    );
  }

  async #sendTo(agent: string, outboxRecords: OutboxRecord[], policy: Policy): Promise<void> {
    const { payloads, budgets } = this.#bus;
    let [first, bytes, contextBytes, largest] = [0, 0, 0, 0];
    for (const [index, { handoff, full }] of outboxRecords.entries()) {
      const own = (handoff && full ? payloads.bytesOf(handoff) : 0) + bytesBehind(handoff?.ending);
      bytes += Math.max(own, handoff?.bytes ?? 0);
      [contextBytes, largest] = [contextBytes + own, Math.max(largest, own)];
      if (bytes < MAX_BATCH_BYTES / 2 && index < outboxRecords.length - 1) continue;
      const group = outboxRecords.slice(first, index + 1);
      const send = (): Promise<void> => this.#sendGroup(agent, group, policy);
      // The router's own budget allows for contexts of the usual size.
      await (largest <= WHOLE_ROW_BYTES ? send() : budgets.views.run(`outbox:${this.#partition}`, contextBytes, send));
      [first, bytes, contextBytes, largest] = [index + 1, 0, 0, 0];
    }
  }

  async #sendGroup(agent: string, outboxRecords: OutboxRecord[], policy: Policy): Promise<void> {
    const records: AgentRecord[] = [];
    for (const { record, handoff, full } of outboxRecords) {
      const payloads = handoff && full ? await this.#bus.payloads.of(handoff) : undefined;
      records.push(
        merged(record, { handoff: handoff && viewFor(handoff, { kind: 'agent', id: agent }, policy, payloads) }),
      );
    }
    const behind = await this.#redelivery.isBehind(agent);
    const end = await this.#topics.send(policy, { agent, partition: this.#partition, behind }, records);
    if (end !== undefined) this.#redelivery.noteWritten(agent, end);
  }
}
