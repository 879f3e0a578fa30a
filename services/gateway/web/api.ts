import { PassdownError, type ErrorBody } from '../../../schemas/errors.ts';
import type { SessionInfo } from '../../../schemas/inbox.ts';

const TIMEOUT_MS = 60_000;

/** The gateway, as this page knows it. Every failure is a `PassdownError`; a lost connection has the code `offline`. */
export class Api {
  /** The inbox's path, with a slash at the end. */
  readonly base: string;
  onSession: (session: SessionInfo) => void = () => {};
  #csrf = '';
  #skewMs = 0;

  constructor(base: string) {
    this.base = base;
  }

  /** The gateway's time, so that a wrong clock on this device cannot move a deadline. */
  now(): number {
    return Date.now() + this.#skewMs;
  }

  /** Undefined if the data still has this etag. */
  async get<T>(path: string, etag?: string): Promise<{ data: T; etag?: string } | undefined> {
    const response = await this.#fetch(path, { headers: etag ? { 'if-none-match': etag } : {} });
    if (response.status === 304) return undefined;
    return { data: (await response.json().catch(offline)) as T, etag: response.headers.get('etag') ?? undefined };
  }

  /** The same `repeatKey` and body take effect once, however often they are sent. */
  async post<T>(path: string, body: object, repeatKey?: string): Promise<T> {
    const headers = {
      'content-type': 'application/json',
      'x-csrf-token': this.#csrf,
      ...(repeatKey && { 'idempotency-key': repeatKey }),
    };
    const response = await this.#fetch(path, { method: 'POST', headers, body: JSON.stringify(body) });
    return (await response.json().catch(offline)) as T;
  }

  async checkSession(): Promise<void> {
    const answer = await this.get<SessionInfo>('session');
    if (answer) this.adopt(answer.data);
  }

  adopt(session: SessionInfo): void {
    this.#csrf = session.user?.csrf ?? '';
    this.#skewMs = Date.parse(session.now) - Date.now();
    this.onSession(session);
  }

  async #fetch(path: string, init: RequestInit): Promise<Response> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(`${this.base}api/${path}`, { ...init, signal }).catch(offline);
    if (response.ok || response.status === 304) return response;
    if (response.status === 401 && this.#csrf) this.checkSession().catch(() => {});
    // Anything but a problem of ours comes from a proxy that could not reach the gateway.
    if (!response.headers.get('content-type')?.includes('problem+json')) offline();
    throw PassdownError.from((await response.json().catch(offline)) as ErrorBody);
  }
}

function offline(): never {
  throw new PassdownError('offline', 'Passdown cannot be reached.', {}, true);
}
