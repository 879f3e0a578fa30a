// The records of the `installation` topic: what a process must know at its start, before any rule has run.
import { z } from 'zod';

const v = z.literal(1);

/** Tells one key from another, and reveals neither. The first for a name counts, until one `replaces` it. */
export const KeyNote = z.object({
  v,
  type: z.literal('key'),
  name: z.string(),
  fingerprint: z.string(),
  replaces: z.boolean(),
});
export type KeyNote = z.infer<typeof KeyNote>;

export const PastPolicy = z.object({
  version: z.int(),
  hash: z.string(),
  /** The hash of the policy without the digests of its addresses, so it outlasts a change of secret. */
  outline: z.string(),
});
export type PastPolicy = z.infer<typeof PastPolicy>;

/** The policies found in a stretch of `events`, which ends before `position`. It saves reading that stretch again. */
export const PoliciesNote = z.object({
  v,
  type: z.literal('policies'),
  policies: z.array(PastPolicy),
  position: z.int(),
});

/** In a data folder's log: a step of `passdown migrate`. The last one counts. */
export const DepartureNote = z.object({
  v,
  type: z.literal('departure'),
  /** The same in the cluster's notes. It tells one cluster from another, whatever their addresses. */
  move: z.string(),
  state: z.enum(['begun', 'finished', 'undone']),
  /** The cluster, in words for an operator. */
  to: z.string(),
});
export type DepartureNote = z.infer<typeof DepartureNote>;

/** In a cluster's log: `passdown migrate` has begun to fill it, or has finished. */
export const ArrivalNote = z.object({
  v,
  type: z.literal('arrival'),
  move: z.string(),
  installation: z.string(),
  /** The data folder's path. */
  from: z.string(),
  finished: z
    .object({
      /** By partition: the decisions before this offset were made in the folder. */
      events_end: z.array(z.int()),
      /** The newest rules that the moving release knew. */
      rules_version: z.int(),
    })
    .optional(),
});
export type ArrivalNote = z.infer<typeof ArrivalNote>;
export type Arrival = NonNullable<ArrivalNote['finished']>;

export const InstallationNote = z.discriminatedUnion('type', [KeyNote, PoliciesNote, DepartureNote, ArrivalNote]);
export type InstallationNote = z.infer<typeof InstallationNote>;
