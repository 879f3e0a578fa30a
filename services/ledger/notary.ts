// Signs a shard's heads, and publishes them to `checkpoints`.
import type { Bus } from '../../bus/bus.ts';
import { Fatal, persist, sleep } from '../../bus/runtime.ts';
import { TOPIC } from '../../bus/topics.ts';
import { checkpointText, readCheckpoint, shardName, type Checkpoint } from '../../core/proofs/checkpoint.ts';
import { signNote, type Signer } from '../../core/proofs/note.ts';
import type { LedgerShard } from './shard.ts';

const PUBLISH_EVERY_MS = 5000;

export interface SignedHead {
  shard: number;
  size: number;
  /** The length of the first `size` records. */
  bytes: number;
  checkpoint: string;
}

export class Notary {
  readonly #bus: Bus;
  readonly #shard: LedgerShard;
  readonly #signer: Signer;
  readonly #onFatal: (error: unknown) => void;
  #publishedSize = -1;

  constructor(bus: Bus, shard: LedgerShard, signer: Signer, onFatal: (error: unknown) => void) {
    this.#bus = bus;
    this.#shard = shard;
    this.#signer = signer;
    this.#onFatal = onFatal;
  }

  /**
   * A checkpoint over all that was acknowledged before the call. It is durable, agrees with the last one on the topic,
   * and is on the topic itself before anyone gets it. A contradiction stops the ledger.
   */
  async sign(): Promise<SignedHead> {
    const { log, installation } = this.#bus;
    const shard = this.#shard.index;
    const published = await this.#lastPublished();
    const { size, bytes } = await this.#shard.caughtUp();
    if (published && (published.size > size || !published.root.equals(await this.#shard.rootOf(0, published.size)))) {
      const error = new Fatal(
        `The log contradicts the published checkpoint of ${shardName(shard)} at ${published.size} records`,
      );
      this.#onFatal(error);
      throw error;
    }
    const root = await this.#shard.rootOf(0, size);
    const checkpoint = signNote(
      checkpointText({ installation: installation.id, shard, shards: installation.partitions, size, root }),
      this.#signer,
    );
    if (size !== published?.size) await log.append(TOPIC.checkpoints, shard, [{ value: checkpoint }]);
    this.#publishedSize = size;
    return { shard, size, bytes, checkpoint };
  }

  async run(signal: AbortSignal): Promise<void> {
    const { runtime } = this.#bus;
    for (; !signal.aborted; await sleep(runtime, PUBLISH_EVERY_MS, signal)) {
      if (this.#shard.head.size !== this.#publishedSize)
        await persist(runtime, 'publish a checkpoint', signal, () => this.sign());
    }
  }

  async #lastPublished(): Promise<Checkpoint | undefined> {
    const { log } = this.#bus;
    const end = await log.end(TOPIC.checkpoints, this.#shard.index);
    const [record] = end > 0 ? await log.read(TOPIC.checkpoints, this.#shard.index, end - 1, 1) : [];
    return record && readCheckpoint(record.value.toString());
  }
}
