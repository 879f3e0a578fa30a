// Calls that are made in one turn of the event loop share one HTTP request. A call that is alone takes its own route.
import type { BatchAnswer, BatchCall } from '../../schemas/batch.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { MAX_BATCH_CALLS } from '../../schemas/limits.ts';
import type { HttpConnection } from './connection.ts';

/** In characters. A full batch stays under the 1 MiB that proxies commonly allow, unless little of it is ASCII. */
const MAX_BATCH_LENGTH = 256 * 1024;

/** For calls that wait, whose callers look only at a handoff that has ended. */
export const CONTENT_ONLY_AT_END = { prefer: 'return=minimal' } as const;

export interface Batchable<T> {
  head: BatchCall;
  body: string;
  signal?: AbortSignal;
  /** Makes the call on its own route. */
  alone(): Promise<T>;
}

interface Queued<T> extends Batchable<T> {
  resolve(result: T): void;
  reject(error: unknown): void;
}

async function readLines(response: NodeJS.ReadableStream, take: (line: string) => void): Promise<void> {
  let partial = '';
  for await (const chunk of response.setEncoding('utf8')) {
    const lines = (chunk as string).split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() as string;
    lines.forEach(take);
  }
}

export class HttpBatcher<T> {
  readonly #http: HttpConnection;
  readonly #resultOf: (answer: BatchAnswer) => T;
  #queue: Queued<T>[] = [];
  #length = 0;

  constructor(http: HttpConnection, resultOf: (answer: BatchAnswer) => T) {
    this.#http = http;
    this.#resultOf = resultOf;
  }

  send(call: Batchable<T>): Promise<T> {
    if (this.#queue.length === MAX_BATCH_CALLS || this.#length > MAX_BATCH_LENGTH) this.#flush();
    this.#length += call.body.length;
    return new Promise((resolve, reject) => {
      if (this.#queue.push({ resolve, reject, ...call }) === 1) setImmediate(this.#flush);
    });
  }

  readonly #flush = (): void => {
    const calls = this.#queue;
    [this.#queue, this.#length] = [[], 0];
    if (calls.length > 1 && !calls.some(({ signal }) => signal?.aborted)) void this.#exchange(calls);
    else for (const { alone, resolve, reject } of calls) alone().then(resolve, reject);
  };

  async #exchange(calls: Queued<T>[]): Promise<void> {
    const open = new Set(calls);
    const unwanted = new AbortController();
    const signals = new Set(calls.flatMap(({ signal }) => signal ?? []));
    const onAbort = (): void => {
      if (open.size === 0) return;
      for (const call of open) if (call.signal?.aborted && open.delete(call)) call.reject(call.signal.reason);
      if (open.size === 0) unwanted.abort();
    };
    const take = (line: string): void => {
      const answer = JSON.parse(line) as BatchAnswer;
      const call = calls[answer.index] as Queued<T>;
      open.delete(call);
      if (answer.error) call.reject(PassdownError.from(answer.error));
      else call.resolve(this.#resultOf(answer));
    };
    for (const signal of signals) signal.addEventListener('abort', onAbort);
    let failure: unknown;
    try {
      const response = await this.#http.open({
        method: 'POST',
        path: '/v1/batch',
        body: calls.map(({ head, body }) => `${JSON.stringify(head)}\n${body}\n`).join(''),
        headers: { 'content-type': 'application/x-ndjson', ...CONTENT_ONLY_AT_END },
        signal: signals.size > 0 ? unwanted.signal : undefined,
      });
      // Whatever cuts the answers short, the calls that are left can be sent again.
      await readLines(response, take).catch(() => {});
    } catch (error) {
      failure = error;
    }
    for (const signal of signals) signal.removeEventListener('abort', onAbort);
    for (const { reject } of open)
      reject(failure ?? new PassdownError('unavailable', 'The connection broke during the answer'));
  }
}
