// The vault's SQLite file: who may use it when, how it reaches the disk, and how overwritten keys leave it.
import { closeSync, existsSync, fdatasync, fstatSync, fsyncSync, openSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import { PassdownError } from '../../schemas/errors.ts';
import { briefCauseOf, Fatal } from '../runtime.ts';
import { DamageAlarm, isDamage, REMEDY } from './damage.ts';
import { closeDatabase, emptyJournal, openDatabase, transaction, type Finish, type Sqlite } from './database.ts';

const sync = promisify(fdatasync);

/** It is made when it is first used. Like the log, it syncs its journal beside the event loop. */
export class VaultFile {
  readonly #path: string;
  readonly #tables: string;
  readonly #onFatal: (error: unknown) => void;
  readonly #alarm: DamageAlarm;
  #file: { db: Sqlite; journal: number } | undefined;
  #last: Promise<unknown> = Promise.resolve();
  #synced = Promise.resolve();
  #refusal: Error | undefined;
  /** The journal or the file may still hold a key that has been overwritten. A killed process can leave it so. */
  #holdsOldKeys = true;
  exists: boolean;

  constructor(path: string, tables: string, onFatal: (error: unknown) => void) {
    this.#path = path;
    this.#tables = tables;
    this.#onFatal = onFatal;
    this.#alarm = new DamageAlarm(path, REMEDY.vault, onFatal);
    this.exists = existsSync(path);
  }

  /** Only for work whose turn it is. */
  get db(): Sqlite {
    return this.#open().db;
  }

  /** One call at a time, because a statement on this thread would block while a commit runs on another. */
  inTurn<T>(work: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(async () => {
      try {
        if (this.#refusal) throw this.#refusal;
        this.#open();
        if (this.#holdsOldKeys) await this.#dropOldKeys();
        return await work();
      } catch (error) {
        if (error instanceof Fatal) throw error;
        if (isDamage(error)) this.#alarm.rethrow(error);
        throw new PassdownError('unavailable', `The vault cannot be used: ${briefCauseOf(error)}`);
      }
    });
    this.#last = result.catch(() => {});
    return result;
  }

  commit(work: () => void, finish: Finish = {}): Promise<void> {
    return this.inTurn(() => transaction(this.db, work, finish));
  }

  /** A commit after which no file holds what it overwrote. No other call is answered until that is so. */
  overwrite(work: () => void): Promise<void> {
    return this.inTurn(async () => {
      this.#holdsOldKeys = true;
      await transaction(this.db, work, {});
      await this.#dropOldKeys();
    });
  }

  /** One at a time, because only one of two that overlap is told of a lost write. After a failure, all fail. */
  sync(): Promise<void> {
    return (this.#synced = this.#synced.then(() => this.#syncNow()));
  }

  async close(): Promise<void> {
    this.#refusal ??= new Error('it is closed');
    await this.#last;
    if (!this.#file) return;
    closeSync(this.#file.journal);
    closeDatabase(this.#file.db);
    this.#file = undefined;
  }

  #open(): { db: Sqlite; journal: number } {
    if (this.#file) return this.#file;
    const db = openDatabase(this.#path, { format: 1, tables: this.#tables, exclusive: true, remedy: REMEDY.vault });
    db.exec('PRAGMA secure_delete = ON');
    const path = realpathSync(this.#path);
    // A new file's name must survive a power cut too.
    const folder = openSync(dirname(path), 'r');
    fsyncSync(folder);
    closeSync(folder);
    this.exists = true;
    return (this.#file = { db, journal: openSync(`${path}-wal`, 'r+') });
  }

  async #dropOldKeys(): Promise<void> {
    const { db, journal } = this.#open();
    await emptyJournal(db);
    if (fstatSync(journal).size > 0) throw new Error('its journal could not be emptied');
    await sync(journal);
    this.#holdsOldKeys = false;
  }

  async #syncNow(): Promise<void> {
    if (!this.#file) throw new PassdownError('unavailable', 'The vault cannot be used: it is closed');
    // After a failed sync nobody knows what is on the disk, and a second one that succeeds would prove nothing.
    await sync(this.#file.journal).catch(({ message }: Error) => {
      const error = new Fatal(`The vault cannot be synced to the disk: ${message}`);
      if (!this.#refusal) this.#onFatal((this.#refusal = error));
      throw error;
    });
  }
}
