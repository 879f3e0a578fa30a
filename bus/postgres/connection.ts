// The connections to PostgreSQL. A heartbeat notices a server that is away or silent, and then all of them are replaced.
import { Socket } from 'node:net';
import pg from 'pg';
import { sha256 } from '../../core/engine/canonical.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { briefCauseOf, causeOf, sleep, type Runtime } from '../runtime.ts';

const CONNECTIONS = 4;
const HEARTBEAT_MS = 1000;
const RECONNECT_MS = 250;
const SILENCE_MS = 4000;
/** For a statement, and for its wait for a connection. It is reached only while the heartbeat is still answered. */
const STATEMENT_MS = 8000;
const DEADLOCK = '40P01';

export interface PostgresSettings {
  /** With the user, the password and any `sslmode` in it. */
  url: string;
  /** Holds the installation's tables. */
  schema: string;
}

/** Safe for anyone to read: PostgreSQL's own words for a refused login name the user and the host. */
function troubleOf(error: unknown): string {
  const { code = '', message = '' } = error as { code?: string; message?: string };
  if (code.startsWith('28')) return 'it refuses the login';
  if (/timeout/i.test(message)) return 'no answer in time';
  return briefCauseOf(error) || code;
}

export class PostgresConnection {
  readonly #runtime: Runtime;
  readonly #statements: pg.Pool;
  readonly #heartbeat: pg.Pool;
  readonly #sockets = new Set<Socket>();
  readonly #closed = new AbortController();
  readonly #beating: Promise<void>;
  /** Settles when the server has first answered, or failed to. */
  readonly #tried: Promise<void>;
  /** Why the server cannot be used, with no address in it. Undefined while it can. */
  trouble: string | undefined;

  constructor({ url }: PostgresSettings, runtime: Runtime) {
    this.#runtime = runtime;
    this.#statements = this.#pool(url, CONNECTIONS);
    this.#heartbeat = this.#pool(url, 1);
    this.#tried = this.#beat();
    this.#beating = this.#tried.then(() => this.#keepBeating());
  }

  /**
   * Each statement is a transaction of its own, so a connection that goes silent leaves no lock behind.
   * Rejects with `unavailable`, whose `cause` is the driver's error. A `prepared` one keeps its plan, so that must not
   * depend on how large the tables are.
   */
  async query<Row extends object>(text: string, values?: unknown[], { prepared = false } = {}): Promise<Row[]> {
    const name = prepared ? sha256(text).slice(0, 32) : undefined;
    await this.#tried;
    for (let attempt = 1; ; attempt++) {
      if (this.trouble) throw new PassdownError('unavailable', `The vault cannot be reached: ${this.trouble}`);
      try {
        return (await this.#statements.query<Row>({ text, values, name })).rows;
      } catch (error) {
        if ((error as pg.DatabaseError).code === DEADLOCK && attempt < 3) continue;
        const why = this.trouble ?? troubleOf(error);
        throw Object.assign(new PassdownError('unavailable', `The vault cannot be reached: ${why}`), { cause: error });
      }
    }
  }

  async close(): Promise<void> {
    if (this.#closed.signal.aborted) return;
    this.#closed.abort();
    this.trouble = 'it is closed';
    const ended = [this.#statements.end(), this.#heartbeat.end()];
    // A polite end waits for the server, which on a silent socket is for ever.
    this.#cutAll();
    await Promise.all([...ended, this.#beating]);
  }

  #pool(connectionString: string, max: number): pg.Pool {
    const stream = (): Socket => {
      const socket = new Socket();
      this.#sockets.add(socket);
      return socket.once('close', () => this.#sockets.delete(socket));
    };
    const timeouts = { connectionTimeoutMillis: STATEMENT_MS, query_timeout: STATEMENT_MS };
    const pool = new pg.Pool({
      connectionString,
      application_name: 'passdown',
      max,
      stream,
      keepAlive: true,
      ...timeouts,
    });
    // The pool drops an idle connection that breaks, and the heartbeat says whether the server is gone.
    return pool.on('error', () => {});
  }

  #cutAll(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  async #keepBeating(): Promise<void> {
    const { signal } = this.#closed;
    while (!signal.aborted) {
      await sleep(this.#runtime, this.trouble ? RECONNECT_MS : HEARTBEAT_MS, signal);
      if (!signal.aborted) await this.#beat();
    }
  }

  /** Logs each loss, each new cause while it lasts, and the recovery. */
  async #beat(): Promise<void> {
    const { logger } = this.#runtime;
    let cancel = (): void => {};
    const silence = new Promise<never>((_resolve, reject) => {
      // After a stall of this process the timer fires first. An answer that came meanwhile is read before the verdict.
      cancel = this.#runtime.setTimer(SILENCE_MS, () => setImmediate(reject, new Error('Heartbeat timeout')));
    });
    try {
      const answer = this.#heartbeat.query<{ transaction_read_only: string }>('SHOW transaction_read_only');
      const { rows } = await Promise.race([answer, silence]).finally(cancel);
      // After a failover the old primary may stay up as a replica.
      if (rows[0]?.transaction_read_only !== 'off') throw new Error('the server is read-only');
      if (this.#closed.signal.aborted) return;
      if (this.trouble) logger.info({}, 'the vault answers again');
      this.trouble = undefined;
    } catch (error) {
      if (this.#closed.signal.aborted) return;
      const trouble = troubleOf(error);
      if (trouble !== this.trouble) logger.warn(causeOf(error), 'cannot reach the vault; connecting again');
      this.trouble = trouble;
      this.#cutAll();
    }
  }
}
