const MIB = 1024 * 1024;

/** The most that one handoff may hold over all its hops, as canonical JSON. */
export const MAX_HANDOFF_BYTES = 4 * MIB;
export const MAX_NESTING = 64;
/** Objects and lists in one body. Each takes twenty times its text in memory. A table of 4 MiB has under 100,000 rows. */
export const MAX_CONTAINERS = 500_000;
/** A body over this size waits for its turn, in the SDKs and at both doors. */
export const LARGE_BODY_BYTES = 64 * 1024;
export const MAX_ATTACHMENT_BYTES = 25 * MIB;
export const ATTACHMENT_TOO_LARGE = `An attachment may have ${MAX_ATTACHMENT_BYTES / MIB} MiB at most`;
/** In one context. */
export const MAX_ATTACHMENTS = 20;
export const MAX_POLICY_BYTES = MIB;
/** A decision quotes its command, and its events may repeat an action or an output twice more. */
export const MAX_RECORD_BYTES = 16 * MIB;
/** The lowest record limit that an installation can have. A batch, and a policy's decision, need about this much. */
export const MIN_RECORD_BYTES = 8_000_000;
/** The most that MSK Serverless and Confluent Cloud's smaller clusters allow. */
export const USUAL_HOSTED_RECORD_BYTES = 8 * MIB;
/** Above the handoff limit, so that an oversized request gets our refusal and not the broker's. */
export const MAX_REQUEST_RECORD_BYTES = 8 * MIB;
export const MAX_BATCH_BYTES = MIB;
export const MAX_BATCH_CALLS = 200;
export const MAX_WAIT_SECONDS = 300;
export const MAX_PARTITIONS = 256;
export const USUAL_PARTITIONS = { embedded: 1, cluster: 4 };

interface Pinned {
  max_record_bytes?: number;
}

/** An installation pins a lower record limit at its first start, if its broker has one. */
export function recordLimitOf(installation?: Pinned): number {
  return installation?.max_record_bytes ?? MAX_RECORD_BYTES;
}

export function handoffLimitOf(installation?: Pinned): number {
  return Math.floor(recordLimitOf(installation) / (MAX_RECORD_BYTES / MAX_HANDOFF_BYTES));
}

/** Such as `4 MiB`, or `2000000 bytes`. */
export function sizeText(bytes: number): string {
  return bytes % MIB === 0 ? `${bytes / MIB} MiB` : `${bytes} bytes`;
}

/** In one read of the vault by an auditor. */
export const MAX_POINTERS_READ = 1000;

/** The most places that one waiting worker can state. */
export const MAX_PLACES = 1000;
/** A lease that is renewed for this long lapses at once, and its work is offered again. */
export const GIVE_BACK_SECONDS = 0.001;
