// node:http and not fetch, which costs several times as much for each call and gives up on a long poll by itself.
import { setMaxListeners } from 'node:events';
import type { Agent, IncomingMessage } from 'node:http';
import { PassdownError, type ErrorBody } from '../../schemas/errors.ts';

// Imports would also load TLS and, on newer versions of Node, WebSocket. A hook would pay for them at every tool call.
const http = process.getBuiltinModule('node:http');

export interface HttpSettings {
  /** By default PASSDOWN_URL, else http://127.0.0.1:8080. */
  url?: string;
  /** By default PASSDOWN_TOKEN. */
  token?: string;
}

export interface HttpCall {
  method: 'GET' | 'POST' | 'PUT';
  path: string;
  body?: string | Buffer;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** How long the SDK asks the server to hold a call. It is short so that silence soon means a dead connection. */
export const WAIT_SECONDS = 8;
/** Longer than that wait, and than the 10 s after which a gateway says why it has no answer. */
const SILENCE_MS = 12_000;
/** For the command line's streams and slow commands, and for a large body, which a busy gateway takes in its turn. */
export const PATIENT_SILENCE_MS = 60_000;
/** After a silence, how often a new connection asks whether the server is back. */
const ASK_AGAIN_MS = 1500;
const LARGE_BODY_LENGTH = 512 * 1024;

function textOf(response: IncomingMessage): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    response.on('data', (chunk: Buffer) => chunks.push(chunk));
    response.on('end', () => resolve(Buffer.concat(chunks).toString()));
    response.on('error', () => reject(new PassdownError('unavailable', 'The connection broke during the answer')));
  });
}

/** `Retry-After` is a number of seconds or a date. */
function retryAfterOf({ headers }: IncomingMessage): number | undefined {
  const { 'retry-after': text = '', date = '' } = headers;
  const seconds = /^\d+$/.test(text) ? Number(text) : (Date.parse(text) - (Date.parse(date) || Date.now())) / 1000;
  return seconds > 0 ? seconds : undefined;
}

function errorOf(status: number, text: string, retry_after_seconds?: number): PassdownError {
  try {
    const problem = JSON.parse(text) as ErrorBody;
    if (typeof problem.code === 'string') return PassdownError.from({ retry_after_seconds, ...problem });
  } catch {
    // It is from a proxy, and only its status says anything.
  }
  const passing = status === 429 || status > 501;
  return new PassdownError(
    passing ? 'unavailable' : 'unexpected_result',
    `The server answered ${status}, and not as Passdown does`,
    { retry_after_seconds },
  );
}

export class HttpConnection {
  readonly #base: URL;
  readonly #authorization: string;
  readonly #agent: Agent;
  #closed = false;
  /** Whether a call has met silence, and the server has not been asked since. */
  #inDoubt = false;
  #asking: Promise<void> | undefined;

  constructor(
    { url = process.env.PASSDOWN_URL || 'http://127.0.0.1:8080', token = process.env.PASSDOWN_TOKEN }: HttpSettings,
    silenceMs = SILENCE_MS,
  ) {
    if (!/^https?:\/\//.test(url) || !URL.canParse(url)) {
      throw new PassdownError(
        'invalid_setting',
        'PASSDOWN_URL must be an http or https URL, such as http://127.0.0.1:8080',
      );
    }
    if (!token || !/^[!-~]+$/.test(token.trim())) {
      throw new PassdownError('invalid_setting', 'PASSDOWN_TOKEN must hold a token. Make one with `passdown token`');
    }
    this.#base = new URL(url);
    this.#authorization = `Bearer ${token.trim()}`;
    this.#agent = new (this.#base.protocol === 'https:' ? process.getBuiltinModule('node:https') : http).Agent({
      keepAlive: true,
      timeout: silenceMs,
      maxFreeSockets: 1024,
    });
  }

  /** The response of a call that succeeded, still to be read. */
  async open(call: HttpCall): Promise<IncomingMessage> {
    if (this.#inDoubt) await this.#untilHeard(call.signal);
    const response = await this.#request(call);
    const status = response.statusCode ?? 0;
    if (status >= 300) throw errorOf(status, await textOf(response), retryAfterOf(response));
    return response;
  }

  /** A call that is sent while the network is still cut would wait out a whole silence more, even if it heals at once. */
  async #untilHeard(signal: AbortSignal | undefined): Promise<void> {
    if (signal?.aborted) return;
    let stop = (): void => {};
    await new Promise<void>((resolve, reject) => {
      signal?.addEventListener('abort', (stop = () => resolve()));
      (this.#asking ??= this.#ask().finally(() => (this.#asking = undefined))).then(resolve, reject);
    }).finally(() => signal?.removeEventListener('abort', stop));
  }

  /** Any answer will do. Each question stays open beside the later ones, so a server that is only slow is heard too. */
  async #ask(): Promise<void> {
    const over = new AbortController();
    setMaxListeners(0, over.signal);
    const call = { method: 'GET', path: '/healthz', signal: over.signal } as const;
    let timer: NodeJS.Timeout | undefined;
    await new Promise((resolve, reject) => {
      const ask = (): void => void this.#request(call).then(resolve, reject);
      timer = setInterval(ask, ASK_AGAIN_MS);
      ask();
    }).finally(() => (clearInterval(timer), over.abort()));
    this.#inDoubt = false;
  }

  async #request({ method, path, body, headers, signal }: HttpCall): Promise<IncomingMessage> {
    if (this.#closed) throw new Error('The client is closed');
    const { protocol, hostname, port, pathname, host } = this.#base;
    return new Promise<IncomingMessage>((resolve, reject) => {
      const request = http.request({
        agent: this.#agent,
        protocol,
        hostname: hostname.replace(/^\[|\]$/g, ''),
        port,
        ...(body && body.length > LARGE_BODY_LENGTH && { timeout: PATIENT_SILENCE_MS }),
        method,
        path: pathname.replace(/\/$/, '') + path,
        headers: {
          authorization: this.#authorization,
          ...(body && { 'content-type': 'application/json' }),
          ...headers,
        },
      });
      // Node's own `signal` option destroys the socket with an error. If the response has just ended, nothing listens
      // for that error any more, and it ends the process.
      const abort = (): void => void request.destroy();
      if (signal?.aborted) abort();
      signal?.addEventListener('abort', abort);
      request.on('close', () => signal?.removeEventListener('abort', abort));
      request.on('response', resolve).on('timeout', () => {
        this.#inDoubt = true;
        request.destroy(new Error('no answer'));
        // What silenced this connection has probably silenced the idle ones, and each would cost another wait.
        for (const idle of Object.values(this.#agent.freeSockets).flat()) idle?.destroy();
      });
      request.on('error', ({ code, message }: NodeJS.ErrnoException) => {
        const passing = !/CERT|SIGN|TLS|SSL|EPROTO/.test(code ?? '');
        reject(new PassdownError('unavailable', `Cannot reach Passdown at ${host}: ${code ?? message}`, {}, passing));
      });
      request.end(body);
    });
  }

  async json<T>(call: HttpCall): Promise<T> {
    const text = await textOf(await this.open(call));
    try {
      return JSON.parse(text) as T;
    } catch {
      throw errorOf(200, text);
    }
  }

  close(): void {
    this.#closed = true;
    this.#agent.destroy();
  }
}
