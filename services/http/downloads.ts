// Sends attachments. Each download holds a chunk or two, whatever the file's size and however slow its reader.
import { Readable } from 'node:stream';
import type { FastifyInstance, FastifyReply } from 'fastify';
import type { StoredAttachment } from '../../bus/vault/port.ts';
import { PassdownError } from '../../schemas/errors.ts';

const MAX_OPEN = 1000;
const MAX_OPEN_PER_CALLER = 100;
/** A reader that takes nothing for this long is cut off. */
const STALLED_MS = 60_000;

export interface Presentation {
  type: string;
  disposition: 'inline' | 'attachment';
}

/** RFC 6266: the name in UTF-8, and a plain one for clients that know no other. */
function dispositionOf(kind: Presentation['disposition'], name: string): string {
  const escaped = encodeURIComponent(name).replace(/['()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`);
  return `${kind}; filename="${name.replace(/[^\w. -]/g, '_')}"; filename*=UTF-8''${escaped}`;
}

export class Downloads {
  readonly #byCaller = new Map<string, Set<FastifyReply>>();
  #open = 0;

  constructor(app: FastifyInstance) {
    // A slow reader would hold up the shutdown.
    app.addHook('preClose', async () => this.#byCaller.forEach((own) => own.forEach(({ raw }) => raw.destroy())));
  }

  /** `present` is given the file's first bytes. A later chunk that cannot be read cuts the response short. */
  async send(
    reply: FastifyReply,
    stored: StoredAttachment,
    present: (start: Buffer) => Presentation,
  ): Promise<FastifyReply> {
    this.#enter(reply);
    const { name, size } = stored.attachment;
    const chunks = stored.bytes();
    const { value: start = Buffer.alloc(0) } = (await chunks.next()) as { value?: Buffer };
    const { type, disposition } = present(start);
    const body = Readable.from(chunks, { objectMode: false });
    body.unshift(start);
    reply.raw.setTimeout(STALLED_MS, () => reply.raw.destroy());
    return reply
      .headers({
        'content-type': type,
        'content-length': size,
        'content-disposition': dispositionOf(disposition, name),
        // Should a browser ever take the file for a page, that page has no script and no origin.
        'content-security-policy': "sandbox; default-src 'none'; frame-ancestors 'self'",
        'x-content-type-options': 'nosniff',
        'cache-control': 'no-store',
      })
      .send(body);
  }

  #enter(reply: FastifyReply): void {
    const { kind, id } = reply.request.actor;
    const caller = `${kind}:${id}`;
    const own = this.#byCaller.get(caller) ?? new Set();
    if (this.#open >= MAX_OPEN || own.size >= MAX_OPEN_PER_CALLER)
      throw new PassdownError('rate_limited', 'Too many downloads are open at this gateway; try again');
    if (reply.raw.destroyed) return;
    this.#byCaller.set(caller, own.add(reply));
    this.#open++;
    reply.raw.once('close', () => {
      this.#open--;
      if (own.delete(reply) && own.size === 0) this.#byCaller.delete(caller);
    });
  }
}
