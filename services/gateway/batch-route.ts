// Many calls in one HTTP request. Each is checked, limited and decided alone, exactly as on its own route.
import { PassThrough } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { causeOf } from '../../bus/runtime.ts';
import { validate } from '../../core/intake/faults.ts';
import { parseStrictJson } from '../../core/intake/strict-json.ts';
import { BatchCall, type BatchAnswer } from '../../schemas/batch.ts';
import { PassdownError } from '../../schemas/errors.ts';
import { MAX_BATCH_CALLS } from '../../schemas/limits.ts';
import type { Desk } from './desk.ts';
import { identifier, type Waits } from './http.ts';

const NEWLINE = 0x0a;
const FLUSH_AT_CHARS = 256 * 1024;

function pairsOf({ body }: FastifyRequest): [head: Buffer, body: Buffer][] {
  const bytes = Buffer.isBuffer(body) ? body : Buffer.alloc(0);
  let at = 0;
  const line = (): Buffer => {
    if (at >= bytes.length)
      throw new PassdownError('invalid_request', 'Each call takes two lines: itself and its body');
    const found = bytes.indexOf(NEWLINE, at);
    const end = found < 0 ? bytes.length : found;
    return bytes.subarray(at, (at = end + 1) - 1);
  };
  const pairs: [Buffer, Buffer][] = [];
  do {
    if (pairs.push([line(), line()]) > MAX_BATCH_CALLS)
      throw new PassdownError('too_large', `A batch may hold ${MAX_BATCH_CALLS} calls`);
  } while (at < bytes.length);
  return pairs;
}

/** Answers that are ready in one turn of the event loop go out in one write. */
function answerStream(count: number): { stream: PassThrough; send(answer: BatchAnswer): void } {
  const stream = new PassThrough();
  let text = '';
  const flush = (): void => {
    if (text === '' || stream.destroyed) return;
    if (count === 0) stream.end(text);
    else stream.write(text);
    text = '';
  };
  const send = (answer: BatchAnswer): void => {
    if (text === '') process.nextTick(flush);
    text += `${JSON.stringify(answer)}\n`;
    if (--count === 0 || text.length > FLUSH_AT_CHARS) flush();
  };
  return { stream, send };
}

export function batchRoute(app: FastifyInstance, desk: Desk, waits: Waits): void {
  const { logger } = desk.bus.runtime;

  const run = async (reply: FastifyReply, call: BatchCall, body: unknown, ids: string[]): Promise<object> => {
    const { type, command_id: repeatKey, traceparent, wait = 0, quiet } = call;
    const { actor } = reply.request;
    const onGone = wait > 0 && !quiet ? waits.of(reply) : undefined;
    const { request_id = '', reply: granted = {} } =
      type === 'handoff.get'
        ? { request_id: call.request_id }
        : await desk.submit({ type, actor, request_id: call.request_id, body, repeatKey, traceparent });
    if (type !== 'handoff.get') ids.push(request_id);
    const { lease, lease_expires_at } = granted;
    if (quiet) return { lease, lease_expires_at };
    const full = type === 'handoff.request' || type === 'handoff.get' || type === 'handoff.cancel';
    const handoff = await (onGone
      ? desk.wait(actor, request_id, wait * 1000, onGone, identifier(desk, reply.request))
      : desk.read(actor, request_id, full ? 'full' : 'brief'));
    return { handoff, lease, lease_expires_at };
  };

  app.post('/v1/batch', { config: { callers: ['agent'] } }, (request, reply) => {
    const pairs = pairsOf(request);
    const { stream, send } = answerStream(pairs.length);
    const [request_ids, refused]: [string[], string[]] = [[], []];
    reply.raw.setMaxListeners(0);
    const answered = pairs.map(async ([head, body], index) => {
      try {
        const call = validate(BatchCall, parseStrictJson(head));
        send({ index, ...(await run(reply, call, parseStrictJson(body), request_ids)) });
      } catch (thrown) {
        const known = thrown instanceof PassdownError;
        if (!known) logger.error({ route: '/v1/batch', ...causeOf(thrown) }, 'request failed');
        const error = known ? thrown : new PassdownError('internal_error', 'The server failed; its log has the cause');
        refused.push(error.code);
        send({ index, error: error.toJSON() });
      }
    });
    void Promise.all(answered).then(() => {
      const level = request_ids.length + refused.length > 0 ? 'info' : 'debug';
      logger[level]({ request_ids, refused, caller: request.actor.id }, 'batch');
    });
    // The header asks a proxy to pass each answer on as it comes.
    return reply.type('application/x-ndjson').header('x-accel-buffering', 'no').send(stream);
  });
}
