// The ledger's routes.
import { z } from 'zod';
import { Count, Key } from './primitives.ts';

const Digits = z.string().regex(/^\d{1,15}$/, 'must be a whole number');

export const RecordsQuery = z.strictObject({ from_byte: Digits.optional(), to_byte: Digits.optional() });
export const TaskQuery = z.strictObject({ task_id: Key });

export const Checkpoints = z.strictObject({
  shards: z.array(z.strictObject({ shard: Count, size: Count, bytes: Count, checkpoint: z.string() })),
});
export type Checkpoints = z.infer<typeof Checkpoints>;
