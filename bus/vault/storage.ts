// What a database does for the vault. It sees only names, digests and encrypted bytes.
import type { ContentAddress } from '../../core/vault/pointers.ts';
import type { Closable } from '../ports.ts';
import type { Scope, ScopeState, Vault } from './port.ts';

export interface Header {
  installation: string;
  /** The key of the keyed hashes, wrapped under the vault's key. Its first bytes name that key. */
  hashKey: Buffer;
  /** The id of the key before, until a rotation has rewrapped every scope's key. */
  retiring: string | null;
}

export const KIND = { value: 0, attachment: 1, chunk: 2 } as const;

export interface Item {
  digest: string;
  kind: (typeof KIND)[keyof typeof KIND];
  /** How many values share it. 1 if left out. */
  count?: number;
  bytes: Buffer;
}

export interface ScopeWrite extends Scope {
  /** The scope's key, wrapped. A new scope takes it, and a scope that has another is not written. */
  key: Buffer;
  subjects: string[];
  items: Item[];
}

export interface Found {
  /** The scope's wrapped key. Null if the scope is erased, and undefined if there is no such scope. */
  key: Buffer | null | undefined;
  bytes: Buffer | undefined;
}

export interface Rewrapped {
  scope: string;
  from: Buffer;
  to: Buffer;
}

/** A scope as it is stored, with some of its items. One that holds much comes in several parts. */
export interface ScopePart extends Scope {
  /** Wrapped. Null if the scope is erased. */
  key: Buffer | null;
  writtenMs: number;
  subjects: string[];
  /** `unloggedMs` is when an item was last put, and null once the log is known to point to it. */
  items: (Item & { unloggedMs: number | null })[];
}

/** A vault that `passdown migrate` can read. Nothing may write to it meanwhile. */
export interface VaultSource extends Pick<VaultStorage, 'header' | 'progress'> {
  /** Every scope, erased ones too, in pages of bounded size. A page has a scope once. */
  dump(): AsyncIterable<ScopePart[]>;
}

/** A vault that `passdown migrate` can fill. */
export interface VaultTarget extends Pick<VaultStorage, 'header' | 'createHeader' | 'advance'> {
  /** One durable commit. What is there already stays as it is. */
  load(parts: ScopePart[]): Promise<void>;
}

/** A call that is given a list gets each scope or address once. */
export interface VaultStorage extends Closable, Pick<Vault, 'progress' | 'sweep' | 'scopesAbout' | 'scopesIdle'> {
  /** False while an embedded vault has no file. Every call but `close` makes it. */
  readonly exists: boolean;
  header(): Promise<Header | undefined>;
  /** Does nothing if there is one. */
  createHeader(header: Header): Promise<void>;
  /** Does nothing unless the header is still `from`. When it resolves, no write under the old header is in flight. */
  replaceHeader(from: Header, to: Header): Promise<void>;
  /** One durable commit, which writes nothing unless the header is still this one. Gives the scopes written. */
  write(writes: ScopeWrite[], header: Header, nowMs: number): Promise<Set<string>>;
  /** In the order of the addresses. */
  read(addresses: ContentAddress[]): Promise<Found[]>;
  /** Gives those that were never logged a new time. Returns how many of the addresses exist. */
  renew(addresses: ContentAddress[], nowMs: number): Promise<number>;
  /** Destroys the scopes' keys, contents and subjects. */
  erase(scopes: Scope[], nowMs: number): Promise<void>;
  /** Marks the contents as logged and saves the progress, in one commit. */
  advance(partition: number, progress: string, logged: ContentAddress[]): Promise<void>;
  scope(scope: string): Promise<ScopeState | undefined>;
  /** The wrapped keys of the scopes that are not erased, in the order of their names. */
  keysAfter(scope: string, limit: number): Promise<{ scope: string; key: Buffer }[]>;
  /** Replaces each key that is still `from`. */
  rewrap(keys: Rewrapped[]): Promise<void>;
}
