import type { FastifyPluginAsync } from 'fastify';
import { contentRoutes } from '../http/content-routes.ts';
import { Claimer } from './claims.ts';
import type { Custodian } from './custody.ts';
import type { HandoffService } from './handoff-service.ts';
import { adminRoutes, type AdminOptions } from './routes/admin.ts';
import { attachmentRoutes } from './routes/attachments.ts';
import { batchRoute } from './routes/batch.ts';
import { checkRoutes } from './routes/checks.ts';
import { claimRoutes } from './routes/claims.ts';
import { commandRoutes } from './routes/commands.ts';
import { contactRoutes } from './routes/contacts.ts';
import { custodyRoutes } from './routes/custody.ts';
import { handoffRoutes } from './routes/handoffs.ts';
import { ledgerProxy } from './routes/ledger-proxy.ts';
import { maskRoute } from './routes/masks.ts';
import { notifierProxy } from './routes/notifier-proxy.ts';
import { Waits } from './routes/requests.ts';
import { WorkStreams } from './work-streams.ts';

export interface GatewayOptions extends AdminOptions {
  handoffService: HandoffService;
  custodian: Custodian;
  /** `here` when the ledger serves its routes from this process. */
  ledger: 'here' | { url: string | undefined };
  /** Left out when the notifier serves its routes from this process. */
  notifier?: { url: string | undefined };
}

/** The HTTP door. */
export const gatewayPlugin: FastifyPluginAsync<GatewayOptions> = async (app, options) => {
  const waits = new Waits();
  app.addHook('preClose', async () => waits.endAll());
  handoffRoutes(app, options.handoffService, waits);
  const claimer = new Claimer(options.handoffService);
  const streams = new WorkStreams(options.handoffService, claimer);
  claimRoutes(app, options.handoffService, { waits, claimer, streams });
  batchRoute(app, options.handoffService, waits, streams);
  commandRoutes(app, options.handoffService);
  await attachmentRoutes(app, options.handoffService);
  checkRoutes(app, options.handoffService);
  adminRoutes(app, options.handoffService, options);
  custodyRoutes(app, options.custodian);
  contactRoutes(app, options.handoffService);
  maskRoute(app, options.handoffService);
  contentRoutes(app, options.handoffService.bus);
  if (options.notifier) notifierProxy(app, options.notifier.url);
  if (options.ledger !== 'here') ledgerProxy(app, options.ledger.url);
};
