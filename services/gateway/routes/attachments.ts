import type { IncomingMessage } from 'node:http';
import type { FastifyInstance, FastifyPluginAsync } from 'fastify';
import { PassdownError } from '../../../schemas/errors.ts';
import { ATTACHMENT_TOO_LARGE, MAX_ATTACHMENT_BYTES } from '../../../schemas/limits.ts';
import { accessTo } from '../../http/access.ts';
import { downloadRoute } from '../../http/content-routes.ts';
import { findAttachment, upload } from '../attachments.ts';
import type { HandoffService } from '../handoff-service.ts';

const MEDIA_TYPE = /^[a-z0-9][\w!#$&^.+-]{0,126}\/[a-z0-9][\w!#$&^.+-]{0,126}$/;

function mediaTypeOf({ headers }: IncomingMessage): string {
  const { 'content-encoding': encoding, 'content-type': given } = headers;
  if (encoding && encoding !== 'identity')
    throw new PassdownError('unsupported_media_type', 'A compressed body is not accepted');
  const type = given?.split(';')[0]?.trim().toLowerCase() || 'application/octet-stream';
  if (!MEDIA_TYPE.test(type))
    throw new PassdownError('unsupported_media_type', 'Content-Type must be the file’s type, such as application/pdf');
  // A form's wrapping would be stored as if it were the file.
  if (type === 'multipart/form-data')
    throw new PassdownError('unsupported_media_type', 'Send the file’s bytes as the body, not as a form');
  return type;
}

/** The connection outlives a refusal, so that the caller can hear it. */
async function* bytesOf(request: IncomingMessage): AsyncGenerator<Buffer> {
  let size = 0;
  try {
    for await (const piece of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      if ((size += piece.length) > MAX_ATTACHMENT_BYTES) break;
      yield piece;
    }
  } catch {
    throw new PassdownError('invalid_request', 'The body was cut short');
  }
  if (size > MAX_ATTACHMENT_BYTES) throw new PassdownError('too_large', ATTACHMENT_TOO_LARGE);
}

/** A plugin of its own, because this is the one route whose body is not read into memory. */
const uploadPlugin: FastifyPluginAsync<{ handoffService: HandoffService }> = async (app, { handoffService }) => {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _payload, done) => done(null));
  app.post('/v1/attachments', accessTo('uploadAttachment'), async ({ actor, query, raw }, reply) => {
    try {
      if (Number(raw.headers['content-length']) > MAX_ATTACHMENT_BYTES)
        throw new PassdownError('too_large', ATTACHMENT_TOO_LARGE);
      const attachment = await upload(handoffService, actor, query, { type: mediaTypeOf(raw), bytes: bytesOf(raw) });
      return reply.code(201).header('location', `/v1/attachments/${attachment.attachment_id}`).send(attachment);
    } finally {
      // What is left of a refused body is thrown away.
      raw.resume();
    }
  });
};

export async function attachmentRoutes(app: FastifyInstance, handoffService: HandoffService): Promise<void> {
  await app.register(uploadPlugin, { handoffService });
  downloadRoute(app, accessTo('getAttachment'), (who, id, purpose) => findAttachment(handoffService, who, id, purpose));
}
