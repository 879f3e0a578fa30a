import type { FastifyInstance } from 'fastify';
import type { Registry } from 'prom-client';
import type { Directory } from '../../bus/directory.ts';
import type { Closable } from '../../bus/ports.ts';
import type { Backend } from './backend.ts';
import type { Environment } from './secrets.ts';

/** What the process gives to each service that it starts. */
export interface Host extends Backend {
  app: FastifyInstance;
  directory: Directory;
  metrics: Registry;
  env: Environment;
  data: string;
  secret: string;
  policyFile?: string;
  /** Closes the part at shutdown, before the parts that were opened earlier. */
  own<T extends Closable>(part: T): T;
  /** Adds a condition to /readyz. */
  readyWhen(check: () => Promise<unknown>): void;
  onFatal(error: unknown): void;
}
