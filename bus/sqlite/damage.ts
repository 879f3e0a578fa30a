// Noticing that a database file is damaged, and saying what to do about it.
import type Database from 'libsql';
import { Fatal } from '../runtime.ts';

export const REMEDY = {
  log: 'It is the only copy of the history: keep the file, and restore the data folder from a backup',
  store: 'Stop the server, delete the file with its -wal and -shm files, and start. It is rebuilt from the log',
  vault: 'It is the only copy of the contents: keep the file, and restore it from a backup',
  catalog: 'Stop the ledger, move the folder that holds the file aside, and start. It is rebuilt from the log',
};

export class Damaged extends Fatal {
  constructor(path: string, remedy: string) {
    super(`${path} is damaged. ${remedy}`);
  }
}

export type OnDamage = (error: Damaged) => void;

/** By the message, because libsql gives no code to an error that it meets between two rows. */
export function isDamage(error: unknown): boolean {
  return (
    error instanceof Error && /disk image is malformed|malformed database schema|not a database/.test(error.message)
  );
}

/** Reads every page. It finds a broken structure, and not a changed byte inside a value. */
export function requireSound(db: Database.Database, path: string, remedy: string): void {
  const [verdict] = db.prepare('PRAGMA quick_check(1)').raw().get() as [string];
  if (verdict !== 'ok') throw new Damaged(path, remedy);
}

/** Tells the process of damage that a read or a write meets, because the caller may take it for a passing fault. */
export class DamageAlarm {
  readonly #error: Damaged;
  readonly #onDamage: OnDamage | undefined;

  constructor(path: string, remedy: string, onDamage?: OnDamage) {
    this.#error = new Damaged(path, remedy);
    this.#onDamage = onDamage;
  }

  readonly rethrow = (error: unknown): never => {
    if (!isDamage(error)) throw error;
    return this.raise();
  };

  /** For damage that SQLite cannot see. */
  raise(): never {
    this.#onDamage?.(this.#error);
    throw this.#error;
  }

  around<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      return this.rethrow(error);
    }
  }
}
