import { serveAssignedPartitions, type Assignment } from '../../bus/log/assignment.ts';
import { Position } from '../../bus/log/position.ts';
import type { Log } from '../../bus/ports.ts';
import { WakeSignal, retryForever, type Runtime } from '../../bus/runtime.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import { readRecord } from './mailbox.ts';

export interface Offer {
  record: AgentRecord;
  /** Aborts when another replica takes its partition over. */
  held: AbortSignal;
  done(): void;
}

export interface OfferListener {
  onOffers(offers: Offer[]): void;
  onFatal(error: unknown): void;
}

/**
 * An agent's replicas share its topic as a group. The saved position passes an offer only once its claim is decided;
 * from then on the lease brings the work back if this process dies.
 */
export function followOffers(
  log: Log,
  runtime: Runtime,
  topic: string,
  { onOffers, onFatal }: OfferListener,
): Assignment {
  const serve = async (partition: number, held: AbortSignal): Promise<void> => {
    const position = await retryForever(runtime, 'load a position', held, () =>
      Position.load(log, runtime, topic, topic, partition),
    );
    const cursor = log.follow(topic, partition, position.offset);
    const settled = new WakeSignal(runtime);
    held.addEventListener('abort', () => (cursor.close(), settled.wake()));
    for (let batch; !held.aborted && (batch = await cursor.next()).length > 0;) {
      const records = batch.flatMap((raw) => readRecord(raw, (type) => type === 'handoff.offered') ?? []);
      let open = records.length;
      if (open > 0) onOffers(records.map((record) => ({ record, held, done: () => --open === 0 && settled.wake() })));
      while (open > 0 && !held.aborted) await settled.wait(60_000);
      if (open === 0) position.moveTo((batch.at(-1)?.offset as number) + 1);
    }
    cursor.close();
    await position.close();
  };
  return serveAssignedPartitions(log, runtime, { group: topic, topic, serve, onFatal });
}
