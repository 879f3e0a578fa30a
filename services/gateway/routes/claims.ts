// The two ways in which a worker takes work over HTTP: a long poll, and a stream.
import { PassThrough } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import { validate } from '../../../core/intake/faults.ts';
import { Claims } from '../../../schemas/bodies.ts';
import { StreamRequest } from '../../../schemas/workers.ts';
import { accessTo } from '../../http/access.ts';
import type { Claimer } from '../claims.ts';
import type { HandoffService } from '../handoff-service.ts';
import type { WorkStreams } from '../work-streams.ts';
import { identifier, jsonBody, type Waits } from './requests.ts';

export function claimRoutes(
  app: FastifyInstance,
  handoffService: HandoffService,
  { waits, claimer, streams }: { waits: Waits; claimer: Claimer; streams: WorkStreams },
): void {
  app.post('/v1/claims', accessTo('claim'), async (request, reply) => {
    const wanted = validate(Claims, jsonBody(request));
    request.endTurn?.();
    const [recheck, repeatKey] = [identifier(handoffService, request), request.headers['idempotency-key']?.toString()];
    return { claims: await claimer.claim(request.actor, wanted, waits.of(reply), recheck, repeatKey) };
  });

  app.post('/v1/claims/stream', accessTo('streamClaims'), async (request, reply) => {
    const { lease_seconds } = validate(StreamRequest, jsonBody(request));
    request.endTurn?.();
    await streams.requireAllowed(request.actor);
    const lines = new PassThrough();
    const terms = { actor: request.actor, lease_seconds, recheck: identifier(handoffService, request) };
    void streams.serve(terms, lines, waits.of(reply));
    // The header asks a proxy to pass each line on as it comes.
    return reply.type('application/x-ndjson').header('x-accel-buffering', 'no').send(lines);
  });
}
