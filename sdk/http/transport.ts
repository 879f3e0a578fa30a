import type { BatchCall } from '../../schemas/batch.ts';
import type { CheckResult } from '../../schemas/checks.ts';
import type { Preview } from '../../schemas/contacts.ts';
import type { Grant, Handoff } from '../../schemas/handoff.ts';
import { LARGE_BODY_BYTES } from '../../schemas/limits.ts';
import { LargeCalls } from '../large-calls.ts';
import type { Call, Request, Supply, SupplyTerms, Transport } from '../types.ts';
import { CONTENT_ONLY_AT_END, HttpBatcher } from './batcher.ts';
import { CheckBatcher } from './check-batcher.ts';
import { WAIT_SECONDS, type HttpConnection } from './connection.ts';
import { HttpSupply, type WorkerCalls } from './supply.ts';

const pathOf = (requestId: string): string => `/v1/handoffs/${encodeURIComponent(requestId)}`;

export class HttpTransport implements Transport {
  readonly #http: HttpConnection;
  readonly #batcher: HttpBatcher<Handoff>;
  readonly #checks: CheckBatcher;
  readonly #large = new LargeCalls();

  constructor(http: HttpConnection) {
    this.#http = http;
    this.#batcher = new HttpBatcher(http, ({ handoff }) => handoff as Handoff);
    this.#checks = new CheckBatcher(http);
  }

  send({ type, request_id, body, commandId, willWait, quiet, traceparent, signal }: Call): Promise<Handoff> {
    const wait = willWait ? WAIT_SECONDS : undefined;
    const head = { type, request_id, command_id: commandId, traceparent, wait, quiet } as BatchCall;
    const text = JSON.stringify(body) ?? '{}';
    if (Buffer.byteLength(text) <= LARGE_BODY_BYTES) return this.#call(head, text, signal);
    // A large request does not wait for its result, or it would hold up the next one for as long.
    return this.#inTurn(text, signal, (bytes) => this.#alone({ ...head, wait: wait && 0 }, bytes, signal));
  }

  async ask({ type, body, commandId, traceparent, signal }: Call): Promise<CheckResult | undefined> {
    const path = type === 'check.request' ? '/v1/checks' : '/v1/outcomes';
    const headers = { 'idempotency-key': commandId, ...(traceparent && { traceparent }) };
    const text = JSON.stringify(body) ?? '{}';
    const alone = (): Promise<CheckResult> =>
      this.#inTurn(text, signal, (bytes) => this.#http.json({ method: 'POST', path, body: bytes, headers, signal }));
    if (type !== 'check.request') return void (await alone());
    if (Buffer.byteLength(text) > LARGE_BODY_BYTES) return alone();
    return this.#checks.send({ head: { type, command_id: commandId }, body: text, signal, alone });
  }

  preview(request: Request, signal?: AbortSignal): Promise<Preview> {
    return this.#inTurn(JSON.stringify(request), signal, (body) =>
      this.#http.json({ method: 'POST', path: '/v1/previews', body, signal }),
    );
  }

  wait(requestId: string, signal?: AbortSignal, messages_seen?: number): Promise<Handoff> {
    return this.#call({ type: 'handoff.get', request_id: requestId, wait: WAIT_SECONDS, messages_seen }, '{}', signal);
  }

  supply(terms: SupplyTerms): Supply {
    const say: WorkerCalls['say'] = (waiting, signal) => {
      const [head, body] = [{ type: 'worker.wait' } as const, JSON.stringify(waiting)];
      // It has no route of its own.
      const batchOfOne = {
        method: 'POST',
        path: '/v1/batch',
        body: `${JSON.stringify(head)}\n${body}\n`,
        signal,
      } as const;
      return this.#batcher.send({ head, body, signal, alone: () => this.#http.json(batchOfOne) });
    };
    return new HttpSupply(this.#http, { send: (call) => this.send(call), say }, terms);
  }

  async close(): Promise<void> {
    this.#http.close();
  }

  /** A large body waits as bytes, outside the heap. */
  #inTurn<T>(text: string, signal: AbortSignal | undefined, send: (body: Buffer) => Promise<T>): Promise<T> {
    const body = Buffer.from(text);
    return body.length <= LARGE_BODY_BYTES ? send(body) : this.#large.send(body.length, signal, () => send(body));
  }

  #call(head: BatchCall, body: string, signal: AbortSignal | undefined): Promise<Handoff> {
    return this.#batcher.send({ head, body, signal, alone: () => this.#alone(head, body, signal) });
  }

  async #alone(head: BatchCall, body: string | Buffer, signal: AbortSignal | undefined): Promise<Handoff> {
    const { type, request_id = '', command_id = '', traceparent, wait, messages_seen } = head;
    const seen = messages_seen === undefined ? '' : `&messages_seen=${messages_seen}`;
    const query = wait === undefined ? '' : `?wait=${wait}${seen}`;
    const prefer = wait === undefined ? {} : CONTENT_ONLY_AT_END;
    if (type === 'handoff.get')
      return this.#http.json({ method: 'GET', path: pathOf(request_id) + query, headers: prefer, signal });
    const verb = type === 'handoff.message' ? 'messages' : type.slice('handoff.'.length);
    const path = type === 'handoff.request' ? `/v1/handoffs${query}` : `${pathOf(request_id)}/${verb}`;
    const headers = { ...prefer, 'idempotency-key': command_id, ...(traceparent && { traceparent }) };
    const answer = await this.#http.json<Handoff | Grant>({ method: 'POST', path, body, headers, signal });
    return 'handoff' in answer ? answer.handoff : answer;
  }
}
