import type { CheckResult } from '../../schemas/checks.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { HttpBatcher, type Batchable } from './batcher.ts';
import type { HttpConnection } from './connection.ts';

/** How long checks go one by one after a gateway has refused them in a batch. It may be upgraded meanwhile. */
const ALONE_FOR_MS = 60_000;

/** The first release's answer to a check in a batch. It has logged nothing. */
const isUnknownCall = (error: unknown): boolean =>
  error instanceof PassdownError && error.code === 'invalid_request' && error.extras.path === 'type';

/** Checks have batches of their own, so that a proxy which buffers answers holds none behind a call that waits. */
export class CheckBatcher {
  readonly #batcher: HttpBatcher<CheckResult>;
  #aloneUntilMs = 0;

  constructor(http: HttpConnection) {
    this.#batcher = new HttpBatcher(http, ({ check }) => check as CheckResult);
  }

  async send(call: Batchable<CheckResult>): Promise<CheckResult> {
    if (performance.now() < this.#aloneUntilMs) return call.alone();
    try {
      return await this.#batcher.send(call);
    } catch (error) {
      if (!isUnknownCall(error)) throw error;
      this.#aloneUntilMs = performance.now() + ALONE_FOR_MS;
      return call.alone();
    }
  }
}
