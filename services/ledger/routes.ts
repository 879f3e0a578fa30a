import { Readable } from 'node:stream';
import type { FastifyPluginAsync } from 'fastify';
import { partitionOfTask } from '../../core/ids.ts';
import { validate } from '../../core/intake/faults.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { RecordsQuery, TaskQuery, type Checkpoints } from '../../schemas/ledger.ts';
import type { Ledger } from './ledger.ts';
import type { LedgerShard } from './shard.ts';

const AUDITORS = { config: { callers: ['auditor', 'admin'] as const } };
const JSON_LINES = 'application/x-ndjson';

async function* recordsOfTask({ catalog }: Ledger, shard: LedgerShard, taskId: string): AsyncGenerator<Buffer> {
  for (let from = 0, spans; (spans = catalog.spansOf(taskId, from, 1000)).length > 0;) {
    for (const { start, length, seq } of spans) {
      yield await shard.files.recordsAt(start, length);
      from = seq + 1;
    }
  }
}

export const ledgerPlugin: FastifyPluginAsync<{ ledger: Ledger }> = async (app, { ledger }) => {
  const shardAt = (index: number): LedgerShard => {
    const shard = ledger.shards[index];
    if (!shard) throw new PassdownError('not_found', 'There is no such shard');
    return shard;
  };

  app.get('/v1/ledger/key', AUDITORS, () => ({ key: ledger.signer.verifierKey }));

  app.get('/v1/ledger/checkpoints', AUDITORS, async (): Promise<Checkpoints> => ({
    shards: await Promise.all(ledger.notaries.map((notary) => notary.sign())),
  }));

  app.get<{ Params: { shard: string } }>('/v1/ledger/shards/:shard/records', AUDITORS, async (request, reply) => {
    const query = validate(RecordsQuery, request.query);
    const shard = shardAt(Number(request.params.shard));
    const { bytes } = await shard.caughtUp();
    const end = Math.min(Number(query.to_byte ?? bytes), bytes);
    return reply.type(JSON_LINES).send(shard.files.stream(Number(query.from_byte ?? 0), end));
  });

  app.get('/v1/ledger/records', AUDITORS, async (request, reply) => {
    const { task_id } = validate(TaskQuery, request.query);
    const shard = shardAt(partitionOfTask(task_id, ledger.shards.length));
    await shard.caughtUp();
    return reply.type(JSON_LINES).send(Readable.from(recordsOfTask(ledger, shard, task_id)));
  });
};
