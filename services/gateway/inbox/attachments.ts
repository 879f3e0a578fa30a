// A handoff's files, for its page. A file is shown only as what its first bytes prove it to be.
import type { FastifyInstance } from 'fastify';
import { notFound } from '../../../core/engine/decision-builder.ts';
import { showableTypeOf } from '../../../core/vault/file-types.ts';
import type { ShownAttachment } from '../../../schemas/attachments.ts';
import { PassdownError } from '../../../schemas/errors.ts';
import type { Principal } from '../../../schemas/primitives.ts';
import { Downloads } from '../../http/downloads.ts';
import { noSuchAttachment, openAttachment } from '../../http/stored-files.ts';
import { attachmentsOf } from '../attachments.ts';
import type { Inbox } from './options.ts';
import { EVERYONE } from './sessions.ts';

type Route = { Params: { id: string; attachment_id: string }; Querystring: { download?: string } };

export function attachmentRoutes(app: FastifyInstance, { handoffService, sessions }: Inbox): void {
  const downloads = new Downloads(app);

  const idsIn = async (requestId: string, who: Principal): Promise<string[]> => {
    const handoff = await handoffService.bus.rows.outline(requestId);
    const ids = handoff && (await attachmentsOf(handoffService, handoff, who));
    if (!ids) throw notFound();
    if (ids.length > 0) await handoffService.bus.reads.record(who, 'handoff', handoff.task_id);
    return ids;
  };

  const describe = async (attachment_id: string): Promise<ShownAttachment> => {
    try {
      const stored = await openAttachment(handoffService.bus, attachment_id);
      const { value: start } = (await stored.bytes().next()) as { value?: Buffer };
      const type = start && showableTypeOf(start);
      return { ...stored.attachment, shown_as: !type ? 'download' : type === 'application/pdf' ? 'pdf' : 'image' };
    } catch (error) {
      if (!(error instanceof PassdownError) || error.retryable) throw error;
      return { attachment_id, shown_as: error.code === 'erased' ? 'erased' : 'damaged' };
    }
  };

  app.get<Route>('/inbox/api/handoffs/:id/attachments', sessions.only(EVERYONE), async ({ actor, params }) => {
    const attachments: ShownAttachment[] = [];
    for (const id of await idsIn(params.id, actor)) attachments.push(await describe(id));
    return { attachments };
  });

  const options = { ...sessions.only(EVERYONE), exposeHeadRoute: false };
  app.get<Route>('/inbox/api/handoffs/:id/attachments/:attachment_id', options, async (request, reply) => {
    const { actor, params, query } = request;
    if (!(await idsIn(params.id, actor)).includes(params.attachment_id)) throw noSuchAttachment();
    return downloads.send(reply, await openAttachment(handoffService.bus, params.attachment_id), (start) => {
      const type = query.download === undefined ? showableTypeOf(start) : undefined;
      return type ? { type, disposition: 'inline' } : { type: 'application/octet-stream', disposition: 'attachment' };
    });
  });
}
