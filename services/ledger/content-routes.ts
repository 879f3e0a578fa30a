import type { FastifyPluginAsync } from 'fastify';
import type { Bus } from '../../bus/bus.ts';
import { accessTo } from '../http/access.ts';
import { contentRoutes, downloadRoute } from '../http/content-routes.ts';
import { auditedAttachment } from '../http/stored-files.ts';

/** For a ledger in a process without a gateway, so that an auditor needs no second URL to open its records. */
export const ledgerContentsPlugin: FastifyPluginAsync<{ bus: Bus }> = async (app, { bus }) => {
  contentRoutes(app, bus);
  downloadRoute(app, accessTo('readContents'), (who, id, purpose) => auditedAttachment(bus, who, id, purpose));
};
