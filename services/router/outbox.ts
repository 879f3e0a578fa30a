import type { AgentTopics } from '../../bus/agent-topics.ts';
import { groupBy } from '../../bus/batches.ts';
import type { Bus } from '../../bus/bus.ts';
import type { Position } from '../../bus/position.ts';
import type { Letter } from '../../core/letters.ts';
import { viewFor } from '../../core/view.ts';
import { MAX_BATCH_BYTES } from '../../schemas/limits.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { AgentRecord } from '../../schemas/topics.ts';

/** Sends one partition's letters to the agents' topics, at least once. */
export class Outbox {
  readonly #bus: Bus;
  readonly #topics: AgentTopics;
  readonly #partition: number;
  /** In `events`. It is kept outside the store, so that a rebuild sends no old letter again. */
  readonly sent: Position;

  constructor(bus: Bus, topics: AgentTopics, partition: number, sent: Position) {
    this.#bus = bus;
    this.#topics = topics;
    this.#partition = partition;
    this.sent = sent;
  }

  async send(letters: Letter[], policy: Policy): Promise<void> {
    const whole = letters.flatMap(({ handoff, full }) => (handoff && full ? handoff : []));
    await this.#bus.payloads.preload(this.#partition, whole);
    await Promise.all(
      [...groupBy(letters, ({ agent }) => agent)].map(([agent, own]) => this.#sendTo(agent, own, policy)),
    );
  }

  async #sendTo(agent: string, letters: Letter[], policy: Policy): Promise<void> {
    const records: AgentRecord[] = [];
    let bytes = 0;
    for (const [index, { record, handoff, full }] of letters.entries()) {
      const payloads = handoff && full ? await this.#bus.payloads.of(handoff) : undefined;
      records.push({ ...record, handoff: handoff && viewFor(handoff, { kind: 'agent', id: agent }, policy, payloads) });
      bytes += handoff?.bytes ?? 0;
      if (bytes < MAX_BATCH_BYTES && index < letters.length - 1) continue;
      await this.#topics.send(policy, agent, this.#partition, records.splice(0));
      bytes = 0;
    }
  }
}
