import { Agent } from 'node:https';
import { COMPATIBILITY, SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry';
import { LRUCache } from 'lru-cache';
import type { Registry } from '../ports.ts';
import { Fatal } from '../runtime.ts';

export interface RegistrySettings {
  /** A user and a password in it are sent as basic authentication. */
  url: string;
  /** PEM certificates to trust in place of the system's. */
  ca?: string;
  prefix: string;
}

const TIMEOUT_MS = 5000;

type Call = (parameters: object) => Promise<{ data(): { schemaType?: string; compatibilityLevel?: string } }>;
interface Api {
  Schema: { find: Call };
  Subject: { config: Call; updateConfig: Call };
}

const statusOf = (error: unknown): number | undefined => (error as { status?: number }).status;

export class ConfluentRegistry implements Registry {
  readonly #client: SchemaRegistry;
  readonly #api: Api;
  readonly #prefix: string;
  readonly #known = new LRUCache<number, boolean>({ max: 1000 });

  constructor({ url, ca, prefix }: RegistrySettings) {
    const { origin, pathname, protocol, username, password } = new URL(url);
    this.#prefix = prefix;
    this.#client = new SchemaRegistry(
      {
        host: origin + pathname.replace(/\/$/, ''),
        auth: username ? { username: decodeURIComponent(username), password: decodeURIComponent(password) } : undefined,
        agent: protocol === 'https:' ? new Agent({ ca }) : undefined,
        retry: { retries: 0 },
        // The client has no timeout of its own.
        middlewares: [() => ({ prepareRequest: async (next) => (await next()).enhance({ timeout: TIMEOUT_MS }) })],
      },
      { [SchemaType.JSON]: { strict: false, validateFormats: false } },
    );
    this.#api = (this.#client as unknown as { api: Api }).api;
  }

  /** Sets BACKWARD on a subject that has no rule, and keeps any rule that an operator chose. */
  async register(topic: string, schema: object): Promise<number> {
    const subject = `${this.#prefix}${topic}-value`;
    try {
      const level = await this.#api.Subject.config({ subject }).then(
        (response) => response.data().compatibilityLevel?.toUpperCase() as COMPATIBILITY,
        (error: unknown) => (statusOf(error) === 404 ? undefined : Promise.reject(error as Error)),
      );
      const definition = { type: SchemaType.JSON, schema: JSON.stringify(schema) } as const;
      const { id } = await this.#client.register(definition, {
        subject,
        compatibility: level ?? COMPATIBILITY.BACKWARD,
      });
      if (level === COMPATIBILITY.NONE)
        await this.#api.Subject.updateConfig({ subject, body: { compatibility: COMPATIBILITY.BACKWARD } });
      this.#known.set(id, true);
      return id;
    } catch (error) {
      const status = statusOf(error);
      const { message } = error as Error;
      const lasting = status === 401 || status === 403 || status === 422 || /certificate|incompatible/i.test(message);
      throw new (lasting ? Fatal : Error)(`Schema registry, subject ${subject}: ${message}`);
    }
  }

  /** Only a 404 says that an id is unknown. Anything else is an outage, and must not cost a good record. */
  async knows(id: number): Promise<boolean> {
    let known = this.#known.get(id);
    if (known === undefined) {
      try {
        known = (await this.#api.Schema.find({ id })).data().schemaType === SchemaType.JSON;
      } catch (error) {
        if (statusOf(error) === 404 || id >= 2 ** 31) return false;
        throw new Error(`Schema registry: ${(error as Error).message}`, { cause: error });
      }
      this.#known.set(id, known);
    }
    return known;
  }
}
