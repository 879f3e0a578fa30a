// The two ports that services know. Any method may reject when a server is away; callers try again.

export interface LogRecord {
  offset: number;
  /** When the log appended it. */
  timeMs: number;
  value: Buffer;
  /** Set when its batch could not be unpacked. `value` is then empty. */
  unreadable?: 'too_large' | 'corrupt';
}

export interface Outgoing {
  value: Buffer | string;
  key?: string;
}

export interface Cursor {
  /** Waits for at least one record, through outages. Resolves empty once the cursor is closed. */
  next(): Promise<LogRecord[]>;
  close(): void;
}

export interface Closable {
  close(): Promise<void>;
}

export interface TopicSpec {
  /** Without the installation's prefix, as everywhere in this port. */
  name: string;
  partitions: number;
  /** Null keeps the records for ever. */
  retentionMs: number | null;
  maxRecordBytes: number;
  /** The lowest limit that will do, where the log allows less than `maxRecordBytes`. By default none lower will. */
  leastRecordBytes?: number;
}

export interface TopicState {
  /** The real count. 0 if the topic cannot even be read. */
  partitions: number;
  /** Left out if the log does not say. */
  maxRecordBytes?: number;
  /** Why the topic must not be written to. It names the topic and the remedy. */
  fault?: string;
  /** The fault may pass with nobody's help. */
  temporary?: boolean;
}

export interface GroupMember {
  host: string;
  /** The newest version of the rules that it knows. */
  rulesVersion: number;
}

export interface Log extends Closable {
  /** Creates missing topics and looks for settings that would lose records. One topic's fault is no other's. */
  ensureTopics(specs: TopicSpec[]): Promise<TopicState[]>;
  /** Undefined if there is no such topic. */
  partitionsOf(topic: string): Promise<number | undefined>;
  /**
   * Resolves with the first offset once the records are durable, adjacent and in order.
   * After a rejection they may or may not be in the log.
   */
  append(topic: string, partition: number, records: Outgoing[]): Promise<number>;
  /** Records from an offset, without waiting: about `maxBytes` of them, and at least one if there is one. */
  read(topic: string, partition: number, from: number, maxBytes: number): Promise<LogRecord[]>;
  /** An offset above that of every record acknowledged before the call. */
  end(topic: string, partition: number): Promise<number>;
  /** Starts at the oldest record if `from` has aged out, or if an agent's topic has been made anew. */
  follow(topic: string, partition: number, from: number): Cursor;
  /**
   * Shares a topic's partitions among a group's members. It only spreads load: for a moment two members may hold
   * one partition, and nothing may depend on that not happening.
   */
  share(group: string, topic: string, onAssign: (partitions: number[]) => void): Closable;
  /** The group's members. A log that only one process can open lists none. */
  membersOf(group: string): Promise<GroupMember[]>;
  savePosition(name: string, topic: string, partition: number, offset: number): Promise<void>;
  /** 0 if none was saved. */
  loadPosition(name: string, topic: string, partition: number): Promise<number>;
}

export interface Commit {
  /** The position that this commit was built on. */
  from: number;
  position: number;
  /** Null deletes the row. */
  rows: [key: string, value: string | null][];
  /** Index entries that the store does not have yet. */
  addEntries: string[];
  removeEntries: string[];
  /** Texts that other processes are about to want. A store with `readCopies` keeps them for a few seconds. */
  copies?: [key: string, text: string][];
  /** Sent to every subscriber, at most once. */
  notice?: string;
}

export interface Snapshot {
  /** 0 in an empty store. */
  position: number;
  values: (string | undefined)[];
}

export interface Range {
  /** Lists the index entries between two exclusive bounds. Entries are ASCII. */
  after: string;
  before: string;
  limit: number;
  reverse?: boolean;
}

export interface Store extends Closable {
  /** The rows and the position, as of one moment. The values stop before the first that would take them past `maxBytes`. */
  read(partition: number, keys: string[], maxBytes?: number): Promise<Snapshot>;
  /** The commits' `copies` that are still kept. A store that only one process can open keeps none. */
  readCopies?(partition: number, keys: string[]): Promise<(string | undefined)[]>;
  scan(partition: number, range: Range): Promise<string[]>;
  /** All or nothing. False, with nothing changed, if the position is no longer `from`. */
  commit(partition: number, commit: Commit): Promise<boolean>;
  /** Returns the function that unsubscribes. */
  subscribe(listener: (notice: string) => void): () => void;
  /** Sends a notice that belongs to no commit to every subscriber, at most once. */
  publish(notice: string): Promise<void>;
}

/** The registry answers, and will not take the schema for this one subject. */
export class RefusedSubject extends Error {}

/** A Confluent-compatible schema registry. Its methods reject while it is away. */
export interface Registry {
  /** Registers the schema for a topic's values and gives its id. */
  register(topic: string, schema: object): Promise<number>;
  /** Whether the id is that of a JSON schema. */
  knows(id: number): Promise<boolean>;
}
