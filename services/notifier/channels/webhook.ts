// Standard Webhooks.
import { createHmac } from 'node:crypto';
import { sleep, type Runtime } from '../../../bus/runtime.ts';
import type { Delivery, Message, Sender } from './channel.ts';

/** With the timeout, these end before the router takes the attempt back. */
const PAUSES_MS = [0, 500, 2000, 5000];
const TIMEOUT_MS = 4000;

export class WebhookSender implements Sender {
  readonly #key: Buffer;
  readonly #runtime: Runtime;
  /** Endpoints that answered 410. They get nothing more until the notifier restarts. */
  readonly #gone = new Set<string>();

  /** `secret` is `whsec_` and base64. */
  constructor(secret: string, runtime: Runtime) {
    this.#key = Buffer.from(secret.replace(/^whsec_/, ''), 'base64');
    this.#runtime = runtime;
  }

  async send(url: string, { id, ...data }: Message, signal: AbortSignal): Promise<Delivery> {
    const body = JSON.stringify({
      type: 'handoff.waiting',
      timestamp: new Date(this.#runtime.now()).toISOString(),
      data,
    });
    let delivery: Delivery = { outcome: 'unusable', detail: 'http_410' };
    for (const pause of PAUSES_MS) {
      if (this.#gone.has(url)) break;
      if (pause > 0) await sleep(this.#runtime, pause, signal);
      signal.throwIfAborted();
      const status = await this.#post(url, id, body);
      if (status === 410) this.#gone.add(url);
      if (status !== undefined && status >= 200 && status < 300) return { outcome: 'delivered' };
      delivery = { outcome: status === 410 ? 'unusable' : 'failed', detail: status ? `http_${status}` : 'no_response' };
      if (status !== undefined && status < 500 && status !== 408 && status !== 429) break;
    }
    return delivery;
  }

  async #post(url: string, id: string, body: string): Promise<number | undefined> {
    const timestamp = Math.floor(this.#runtime.now() / 1000);
    const signature = createHmac('sha256', this.#key).update(`${id}.${timestamp}.${body}`).digest('base64');
    const headers = {
      'content-type': 'application/json',
      'webhook-id': id,
      'webhook-timestamp': String(timestamp),
      'webhook-signature': `v1,${signature}`,
    };
    try {
      const response = await fetch(url, {
        method: 'POST',
        headers,
        body,
        redirect: 'manual',
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      await response.body?.cancel();
      return response.status;
    } catch {
      return undefined;
    }
  }
}
