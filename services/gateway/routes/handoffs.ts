import { Readable } from 'node:stream';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { validate } from '../../../core/intake/faults.ts';
import { ChangesQuery, ListQuery, WaitQuery } from '../../../schemas/bodies.ts';
import { MAX_WAIT_SECONDS } from '../../../schemas/limits.ts';
import { accessTo } from '../../http/access.ts';
import { ChangeCursor } from '../change-cursor.ts';
import { watchChanges } from '../changes.ts';
import type { HandoffService, WaitTerms } from '../handoff-service.ts';
import { listHandoffs } from '../listing.ts';
import { submitRequest } from './commands.ts';
import { identifier, prefersMinimal, type Waits } from './requests.ts';

type ById = { Params: { id: string } };

function waitTermsOf(request: FastifyRequest): WaitTerms {
  const { wait = 0, messages_seen } = validate(WaitQuery, request.query);
  return {
    ms: Math.min(Number(wait), MAX_WAIT_SECONDS) * 1000,
    minimal: prefersMinimal(request),
    messagesSeen: messages_seen === undefined ? undefined : Number(messages_seen),
  };
}

export function handoffRoutes(app: FastifyInstance, handoffService: HandoffService, waits: Waits): void {
  app.post('/v1/handoffs', accessTo('requestHandoff'), async (request, reply) => {
    const terms = waitTermsOf(request);
    const onGone = terms.ms > 0 || terms.minimal ? waits.of(reply) : undefined;
    const { request_id } = await submitRequest(handoffService, request, 'handoff.request');
    request.handoffId = request_id;
    const handoff = await (onGone
      ? handoffService.wait(request.actor, request_id, terms, onGone, identifier(handoffService, request))
      : handoffService.read(request.actor, request_id));
    return reply.code(202).header('location', `/v1/handoffs/${request_id}`).send(handoff);
  });

  app.get('/v1/handoffs', accessTo('listHandoffs'), (request) =>
    listHandoffs(handoffService, request.actor, validate(ListQuery, request.query)),
  );

  app.get<ById>('/v1/handoffs/:id', accessTo('getHandoff'), (request, reply) => {
    const { actor, params } = request;
    const terms = waitTermsOf(request);
    if (terms.ms === 0 && !terms.minimal) return handoffService.read(actor, params.id);
    return handoffService.wait(actor, params.id, terms, waits.of(reply), identifier(handoffService, request));
  });

  app.get('/v1/changes', { ...accessTo('watchChanges'), exposeHeadRoute: false }, async (request, reply) => {
    // The first release ignored the query, so other parameters are still no fault.
    const { after } = validate(ChangesQuery, { after: (request.query as { after?: unknown }).after });
    const identify = identifier(handoffService, request);
    const onGone = waits.of(reply);
    const start = await ChangeCursor.open(handoffService.bus, after);
    const lines = async function* (): AsyncGenerator<string> {
      for await (const change of watchChanges(handoffService, start, identify, onGone))
        yield `${change ? JSON.stringify(change) : ''}\n`;
    };
    return reply
      .type('application/x-ndjson')
      .header('passdown-cursor', start.text())
      .send(Readable.from(lines(), { objectMode: false }));
  });
}
