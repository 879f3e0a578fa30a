import type { FastifyInstance } from 'fastify';
import type { Actor } from '../../schemas/primitives.ts';
import { changeContact, CONTACT_VERBS, readContact } from './contacts.ts';
import type { Desk } from './desk.ts';
import { jsonBody } from './http.ts';
import { preview } from './previews.ts';

type ByName = { Params: { name: string } };

export function contactRoutes(app: FastifyInstance, desk: Desk): void {
  app.post('/v1/previews', { config: { callers: ['agent'] } }, (request) =>
    preview(desk, request.actor, jsonBody(request)),
  );

  app.get<ByName>('/v1/contacts/:name', { config: { callers: ['human', 'admin', 'auditor'] } }, ({ actor, params }) =>
    readContact(desk, actor, params.name),
  );

  for (const verb of CONTACT_VERBS) {
    const callers: Actor['kind'][] = verb === 'revoke' ? ['human', 'admin'] : ['human'];
    app.post<ByName>(`/v1/contacts/:name/${verb}`, { config: { callers } }, (request) =>
      changeContact(desk, request.actor, request.params.name, verb, jsonBody(request)),
    );
  }
}
