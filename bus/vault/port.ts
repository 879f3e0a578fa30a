// The third port. It holds what the log only points to, encrypted, and can forget it. It is SQLite when embedded, and
// PostgreSQL on a cluster. While the vault cannot be reached, every call rejects with `unavailable` within seconds.
import type { Reading } from '../../core/vault/open.ts';
import type { Content } from '../../core/vault/pointers.ts';
import type { Attachment } from '../../schemas/attachments.ts';
import type { Closable } from '../ports.ts';

export interface Scope {
  scope: string;
  task_id: string;
  partition: number;
}

export interface VaultWrite extends Scope {
  /** Keyed digests of whom the contents are about. They are added to the scope's. */
  subjects: string[];
  /** Values that share a row must all be here, because a row is written only once. */
  contents: [pointer: string, content: Content][];
}

export interface ScopeState extends Scope {
  erased: boolean;
  /** Empty once the scope is erased. */
  subjects: string[];
  /** How many values and attachments it holds. */
  values: number;
  attachments: number;
  /** When it was last written to. */
  writtenMs: number;
}

export type { Reading };

/** What some decisions of one partition mean for the vault. */
export interface Settlement {
  /** How far `events` has been read. It is kept in the vault, so that a restored vault repeats the later erasures. */
  progress: string;
  /** A pointer into each row that the decisions name, and their attachments' ids. These are never swept. */
  logged: string[];
  erased: Scope[];
}

/** A keyed hash of 64 hex digits, under a key that stays the same when the vault's key is rotated. */
export type KeyedHash = (purpose: 'salt' | 'subject', text: string) => string;

export interface Upload extends Scope {
  name: string;
  type: string;
  bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface StoredAttachment {
  attachment: Attachment;
  /** With the description, it gives the id. */
  salt: string;
  /** Holds one chunk at a time. It throws `erased` or `content_damaged` at a chunk that is gone or changed. */
  bytes(): AsyncGenerator<Buffer>;
}

export interface Attachments {
  /** Resolves once it is durable. The same upload gives the same id. Throws `erased` if its scope is. */
  put(upload: Upload): Promise<Attachment>;
  get(id: string): Promise<StoredAttachment | 'erased' | 'damaged'>;
  /** False unless all of it is there. It then counts as just put, so that no sweep takes it before its command. */
  renew(id: string): Promise<boolean>;
}

export interface Vault extends Closable {
  /** False for an embedded vault that has never been written to. Nothing then needs to be settled or swept. */
  readonly inUse: boolean;
  readonly attachments: Attachments;
  keyedHash(): Promise<KeyedHash>;
  /**
   * Resolves once all of it is durable. Calls that are made together share a commit. A write to an erased scope is
   * dropped, also when it races with the erasure. A value that is there already stays as it is.
   */
  put(write: VaultWrite): Promise<'written' | 'erased'>;
  /** In the order of the pointers. */
  get(pointers: string[]): Promise<Reading[]>;
  progress(partition: number): Promise<string | undefined>;
  /**
   * Safe to repeat, and to run in two processes at once. The progress is saved last. A scope reads as erased in
   * `scope` only when its bytes are gone from the files or the tables, and it stays so even if it was never written.
   */
  settle(partition: number, settlement: Settlement): Promise<void>;
  /** Deletes the partition's rows that were never logged and were last put before this time. Returns how many. */
  sweep(partition: number, beforeMs: number): Promise<number>;
  scope(scope: string): Promise<ScopeState | undefined>;
  /** The scopes about a subject that are not erased. */
  scopesAbout(subjectDigest: string): Promise<Scope[]>;
  /** A partition's scopes that are not erased and were last written before this time, in the order of their names. */
  scopesIdle(partition: number, query: { beforeMs: number; after?: string; limit: number }): Promise<Scope[]>;
}
