import type { FastifyPluginAsync } from 'fastify';
import { adminRoutes, type AdminOptions } from './admin-routes.ts';
import { batchRoute } from './batch-route.ts';
import { checkRoutes } from './check-routes.ts';
import { contactRoutes } from './contact-routes.ts';
import type { Desk } from './desk.ts';
import { handoffRoutes } from './handoff-routes.ts';
import { Waits } from './http.ts';
import { ledgerProxy } from './ledger-proxy.ts';
import { notifierProxy } from './notifier-proxy.ts';

export interface GatewayOptions extends AdminOptions {
  desk: Desk;
  /** `here` when the ledger serves its routes from this process. */
  ledger: 'here' | { url: string | undefined };
  /** Left out when the notifier serves its routes from this process. */
  notifier?: { url: string | undefined };
}

/** The HTTP door. */
export const gatewayPlugin: FastifyPluginAsync<GatewayOptions> = async (app, options) => {
  const waits = new Waits();
  app.addHook('preClose', async () => waits.endAll());
  handoffRoutes(app, options.desk, waits);
  batchRoute(app, options.desk, waits);
  checkRoutes(app, options.desk);
  adminRoutes(app, options.desk, options);
  contactRoutes(app, options.desk);
  if (options.notifier) notifierProxy(app, options.notifier.url);
  if (options.ledger !== 'here') ledgerProxy(app, options.ledger.url);
};
