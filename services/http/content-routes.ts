// The routes by which auditors read the vault. The gateway serves them, and so does a ledger that has no gateway beside it.
import type { FastifyInstance } from 'fastify';
import type { Bus } from '../../bus/bus.ts';
import type { StoredAttachment } from '../../bus/vault/port.ts';
import { validate } from '../../core/intake/faults.ts';
import { DownloadQuery, type ReadPurpose } from '../../schemas/contents.ts';
import type { Actor } from '../../schemas/primitives.ts';
import { accessTo } from './access.ts';
import { readContents, tasksAbout } from './audited-contents.ts';
import { jsonBody } from './body.ts';
import { Downloads } from './downloads.ts';

/** Both are posts, so that no subject gets into a URL, and from there into a proxy's log. */
export function contentRoutes(app: FastifyInstance, bus: Bus): void {
  app.post('/v1/contents', accessTo('readContents'), (request) => readContents(bus, request.actor, jsonBody(request)));
  app.post('/v1/subjects/tasks', accessTo('listSubjectTasks'), (request) => tasksAbout(bus, jsonBody(request)));
}

/** `find` decides whether this caller may have the file, and records the read. */
export function downloadRoute(
  app: FastifyInstance,
  access: ReturnType<typeof accessTo>,
  find: (who: Actor, id: string, purpose?: ReadPurpose) => Promise<StoredAttachment>,
): void {
  const downloads = new Downloads(app);
  const options = { ...access, exposeHeadRoute: false };
  app.get<{ Params: { attachment_id: string } }>('/v1/attachments/:attachment_id', options, async (request, reply) => {
    const { purpose } = validate(DownloadQuery, request.query);
    const stored = await find(request.actor, request.params.attachment_id, purpose);
    return downloads.send(reply, stored, () => ({ type: stored.attachment.type, disposition: 'attachment' }));
  });
}
