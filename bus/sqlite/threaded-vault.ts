// `SqliteVault` on a thread of its own, because an embedded server is bound by its main thread.
import { existsSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { PassdownError } from '../../schemas/errors.ts';
import { briefCauseOf, Fatal } from '../runtime.ts';
import type { LockOptions } from '../vault/lock.ts';
import type { VaultStorage } from '../vault/storage.ts';
import { connect, errorOf, type Answer, type Call, type ThreadMethods } from './vault-messages.ts';

/** The thread starts with the first call, so a server that never uses its vault has none. */
export class ThreadedVault implements VaultStorage {
  exists: boolean;
  readonly #path: string;
  readonly #options: LockOptions;
  readonly #pending = new Map<number, { resolve(value: unknown): void; reject(error: unknown): void }>();
  #thread: { worker: Worker; send(call: Call): void } | undefined;
  #calls = 0;
  #hasKeys = false;
  #closed = false;

  constructor(path: string, options: LockOptions) {
    this.#path = path;
    this.#options = options;
    this.exists = existsSync(path);
  }

  readonly header = this.#method('header');
  readonly createHeader = this.#method('createHeader');
  readonly replaceHeader = this.#method('replaceHeader');
  readonly write = this.#method('write');
  readonly read = this.#method('read');
  readonly renew = this.#method('renew');
  readonly erase = this.#method('erase');
  readonly advance = this.#method('advance');
  readonly progress = this.#method('progress');
  readonly sweep = this.#method('sweep');
  readonly scope = this.#method('scope');
  readonly scopesAbout = this.#method('scopesAbout');
  readonly scopesIdle = this.#method('scopesIdle');
  readonly keysAfter = this.#method('keysAfter');
  readonly rewrap = this.#method('rewrap');

  /** Encrypts there too. The vault must have been unlocked here, where it is checked against the log. */
  readonly put: ThreadMethods['put'] = (write, nowMs) => {
    if (!this.#hasKeys) this.#method('takeKeys')(this.#options.keys()).catch(() => {});
    this.#hasKeys = true;
    return this.#method('put')(write, nowMs);
  };

  async close(): Promise<void> {
    const closing = this.#thread && !this.#closed ? this.#method('close')() : undefined;
    this.#closed = true;
    try {
      await closing;
    } catch (error) {
      // A thread that has died has told `onFatal` why, and the rest of the server must still be closed.
      if (this.#thread?.worker.threadId !== -1) throw error;
    } finally {
      await this.#thread?.worker.terminate();
    }
  }

  #method<Name extends keyof ThreadMethods>(name: Name): ThreadMethods[Name] {
    const call = (...args: unknown[]): Promise<unknown> =>
      new Promise((resolve, reject) => {
        if (this.#closed) return reject(closed());
        (this.#thread ??= this.#start()).send([++this.#calls, name, args]);
        this.#pending.set(this.#calls, { resolve, reject });
      });
    return call as ThreadMethods[Name];
  }

  #start(): { worker: Worker; send(call: Call): void } {
    const { installation, onFatal } = this.#options;
    const workerData = { path: this.#path, installation };
    const worker = new Worker(new URL('vault-thread.js', import.meta.url), { workerData });
    worker.on('error', (error) => onFatal(new Fatal(`The vault's thread has failed: ${briefCauseOf(error)}`)));
    worker.on('exit', () => {
      this.#closed = true;
      for (const { reject } of this.#pending.values()) reject(closed());
    });
    const send = connect<Call, Answer>(worker, ([id, exists, value, failure]) => {
      this.exists = exists;
      if (id === undefined) return onFatal(failure && errorOf(failure));
      if (failure) this.#pending.get(id)?.reject(errorOf(failure));
      else this.#pending.get(id)?.resolve(value);
      this.#pending.delete(id);
    });
    return { worker, send };
  }
}

function closed(): PassdownError {
  return new PassdownError('unavailable', 'The vault cannot be used: it is closed');
}
