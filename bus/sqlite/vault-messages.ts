// What passes between a server and its vault's thread.
import { deserialize, serialize } from 'node:v8';
import type { MessagePort, Worker } from 'node:worker_threads';
import { PassdownError, type ErrorBody } from '../../schemas/errors.ts';
import { briefCauseOf, Fatal } from '../runtime.ts';
import type { VaultKeys } from '../vault/keyring.ts';
import type { Vault, VaultWrite } from '../vault/port.ts';
import type { VaultStorage } from '../vault/storage.ts';

export interface ThreadMethods extends Omit<VaultStorage, 'exists'> {
  put(write: VaultWrite, nowMs: number): ReturnType<Vault['put']>;
  /** Comes before the first `put`. */
  takeKeys(keys: VaultKeys): Promise<void>;
}

export type Call = [id: number, method: keyof ThreadMethods, args: unknown[]];
export type Failure = { fatal: string } | ErrorBody;
/** One with no id tells of a fatal error. */
export type Answer = [id: number | undefined, exists: boolean, value: unknown, failure?: Failure];

export function failureOf(error: unknown): Failure {
  if (error instanceof Fatal) return { fatal: error.message };
  if (error instanceof PassdownError) return error.toJSON();
  return new PassdownError('unavailable', `The vault cannot be used: ${briefCauseOf(error)}`).toJSON();
}

export function errorOf(failure: Failure): Error {
  return 'fatal' in failure ? new Fatal(failure.fatal) : PassdownError.from(failure);
}

/**
 * Gives the function that sends. What is sent together is one message. It goes through `serialize`, because
 * `postMessage` alone turns a `Buffer` into a `Uint8Array`.
 */
export function connect<Out, In>(port: MessagePort | Worker, onMessage: (message: In) => void): (message: Out) => void {
  port.on('message', (bytes: Uint8Array) => (deserialize(bytes) as In[]).forEach(onMessage));
  const outgoing: Out[] = [];
  const flush = (): void => {
    const bytes = serialize(outgoing.splice(0));
    port.postMessage(bytes, [bytes.buffer as ArrayBuffer]);
  };
  return (message) => {
    if (outgoing.push(message) === 1) process.nextTick(flush);
  };
}
