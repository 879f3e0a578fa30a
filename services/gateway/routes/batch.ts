// Many calls in one HTTP request. Each is checked, limited and decided alone, exactly as on its own route.
import { PassThrough } from 'node:stream';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { causeOf } from '../../../bus/runtime.ts';
import { validate } from '../../../core/intake/faults.ts';
import { parseStrictJson } from '../../../core/intake/strict-json.ts';
import { BatchCall, type BatchAnswer } from '../../../schemas/batch.ts';
import { declarationOf, type Reply } from '../../../schemas/commands.ts';
import { PassdownError } from '../../../schemas/errors.ts';
import { MAX_BATCH_CALLS } from '../../../schemas/limits.ts';
import { WaitingOnStream } from '../../../schemas/workers.ts';
import { accessTo } from '../../http/access.ts';
import type { HandoffService, OnGone } from '../handoff-service.ts';
import { jsonWithHandoff, type ViewAs } from '../views.ts';
import type { WorkStreams } from '../work-streams.ts';
import { identifier, prefersMinimal, takeBody, type Waits } from './requests.ts';

const NEWLINE = 0x0a;
const FLUSH_AT_CHARS = 256 * 1024;

type Answer = Omit<BatchAnswer, 'handoff'> & { handoff?: ViewAs['json'] };

function pairsOf(bytes: Buffer): [head: Buffer, body: Buffer][] {
  let at = 0;
  const line = (): Buffer => {
    if (at >= bytes.length)
      throw new PassdownError(
        'invalid_request',
        'Each call takes two lines: itself and its body. With curl use --data-binary, because -d drops line breaks',
      );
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
function answerStream(count: number): { stream: PassThrough; send(answer: Answer): void } {
  const stream = new PassThrough();
  let text = '';
  const flush = (): void => {
    if (text === '' || stream.destroyed) return;
    if (count === 0) stream.end(text);
    else stream.write(text);
    text = '';
  };
  const send = ({ handoff, ...answer }: Answer): void => {
    if (text === '') process.nextTick(flush);
    text += `${handoff ? jsonWithHandoff(answer, handoff) : JSON.stringify(answer)}\n`;
    if (--count === 0 || text.length > FLUSH_AT_CHARS) flush();
  };
  return { stream, send };
}

/** For the batch's line in the log. */
interface Done {
  request_ids: string[];
  checks: number;
  refused: string[];
}

interface Begun {
  call: BatchCall;
  request_id: string;
  granted: Reply;
  onGone?: OnGone;
}

export function batchRoute(
  app: FastifyInstance,
  handoffService: HandoffService,
  waits: Waits,
  streams: WorkStreams,
): void {
  const { logger } = handoffService.bus.runtime;

  /** Submits a call. It is separate from `finish`, so that a call does not hold on to its body while it waits. */
  const begin = async (reply: FastifyReply, [head, bytes]: [Buffer, Buffer], done: Done): Promise<Begun> => {
    const call = validate(BatchCall, parseStrictJson(head));
    if (call.type === 'worker.wait') {
      streams.hear(reply.request.actor, validate(WaitingOnStream, parseStrictJson(bytes)));
      return { call, request_id: '', granted: {} };
    }
    if (call.type !== 'handoff.get') handoffService.requireRoom(reply.request.actor);
    const body = parseStrictJson(bytes);
    const { type, command_id: repeatKey, traceparent, wait = 0, quiet } = call;
    const onGone = wait > 0 && !quiet ? waits.of(reply) : undefined;
    if (type === 'handoff.get') return { call, request_id: call.request_id ?? '', granted: {}, onGone };
    const { actor } = reply.request;
    if (type === 'check.request') {
      const { reply: granted } = await handoffService.submit({ type, actor, body, repeatKey });
      done.checks++;
      return { call, request_id: '', granted };
    }
    const submission = { type, actor, request_id: call.request_id, body, repeatKey, traceparent };
    const { request_id, reply: granted } = await handoffService.submit(submission);
    done.request_ids.push(request_id);
    return { call, request_id, granted, onGone };
  };

  const finish = async (
    request: FastifyRequest,
    { call, request_id, granted, onGone }: Begun,
  ): Promise<Omit<Answer, 'index'>> => {
    const { type, wait = 0, quiet } = call;
    if (type === 'check.request') return { check: granted.data as Answer['check'] };
    const { lease, lease_expires_at } = granted;
    if (quiet || type === 'worker.wait') return { lease, lease_expires_at };
    const full = type === 'handoff.get' || declarationOf(type).fullView;
    const handoff = await (onGone
      ? handoffService.wait(
          request.actor,
          request_id,
          { ms: wait * 1000, minimal: prefersMinimal(request), messagesSeen: call.messages_seen, form: 'json' },
          onGone,
          identifier(handoffService, request),
        )
      : handoffService.read(request.actor, request_id, full ? 'full' : 'brief', 'json'));
    return { handoff, lease, lease_expires_at };
  };

  app.post('/v1/batch', accessTo('batch'), (request, reply) => {
    const pairs = pairsOf(takeBody(request));
    const { stream, send } = answerStream(pairs.length);
    const done: Done = { request_ids: [], checks: 0, refused: [] };
    reply.raw.setMaxListeners(0);
    const beginning = pairs.map((pair) => begin(reply, pair, done));
    if (request.endTurn) void Promise.allSettled(beginning).then(request.endTurn);
    const answered = beginning.map((begins, index) =>
      begins
        .then(async (begun) => send({ index, ...(await finish(request, begun)) }))
        .catch((thrown: unknown) => {
          const known = thrown instanceof PassdownError;
          if (!known) logger.error({ route: '/v1/batch', ...causeOf(thrown) }, 'request failed');
          const error = known
            ? thrown
            : new PassdownError('internal_error', 'The server failed; its log has the cause');
          done.refused.push(error.code);
          send({ index, error: error.toJSON() });
        }),
    );
    void Promise.all(answered).then(() => {
      const level = done.request_ids.length + done.checks + done.refused.length > 0 ? 'info' : 'debug';
      logger[level]({ ...done, caller: request.actor.id }, 'batch');
    });
    // The header asks a proxy to pass each answer on as it comes.
    return reply.type('application/x-ndjson').header('x-accel-buffering', 'no').send(stream);
  });
}
