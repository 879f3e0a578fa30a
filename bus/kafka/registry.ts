import { Agent } from 'node:https';
import { COMPATIBILITY, SchemaRegistry, SchemaType } from '@kafkajs/confluent-schema-registry';
import { LRUCache } from 'lru-cache';
import { RefusedSubject, type Registry } from '../ports.ts';
import { Fatal } from '../runtime.ts';

export interface RegistrySettings {
  /** A user and a password in it are sent as basic authentication. */
  url: string;
  /** PEM certificates to trust in place of the system's. */
  ca?: string;
  prefix: string;
}

const TIMEOUT_MS = 5000;

type Call = (parameters: object) => Promise<{ data(): { schemaType?: string; id: number } }>;
interface Api {
  Schema: { find: Call };
  Subject: { config: Call; register: Call; updateConfig: Call };
}

const statusOf = (error: unknown): number | undefined => (error as { status?: number }).status;

export class ConfluentRegistry implements Registry {
  readonly #api: Api;
  readonly #prefix: string;
  readonly #known = new LRUCache<number, boolean>({ max: 1000 });

  constructor({ url, ca, prefix }: RegistrySettings) {
    const { origin, pathname, protocol, username, password } = new URL(url);
    this.#prefix = prefix;
    const client = new SchemaRegistry({
      host: origin + pathname.replace(/\/$/, ''),
      auth: username ? { username: decodeURIComponent(username), password: decodeURIComponent(password) } : undefined,
      agent: protocol === 'https:' ? new Agent({ ca }) : undefined,
      retry: { retries: 0 },
      // The client has no timeout of its own.
      middlewares: [() => ({ prepareRequest: async (next) => (await next()).enhance({ timeout: TIMEOUT_MS }) })],
    });
    // The client's own `register` compiles the schema each time, and refuses a rule that an operator chose.
    this.#api = (client as unknown as { api: Api }).api;
  }

  /** Sets BACKWARD on a subject that has no rule, and keeps any rule that an operator chose, NONE included. */
  async register(topic: string, schema: object): Promise<number> {
    const subject = `${this.#prefix}${topic}-value`;
    const { Subject } = this.#api;
    try {
      const hasRule = await Subject.config({ subject }).then(
        () => true,
        (error: unknown) => (statusOf(error) === 404 ? false : Promise.reject(error as Error)),
      );
      const body = { schemaType: SchemaType.JSON, schema: JSON.stringify(schema) };
      // Apicurio also answers 409 when two registrations race, so that is tried once more.
      const registered = await Subject.register({ subject, body }).catch((error: unknown) =>
        statusOf(error) === 409 ? Subject.register({ subject, body }) : Promise.reject(error as Error),
      );
      const { id } = registered.data();
      if (!hasRule) await Subject.updateConfig({ subject, body: { compatibility: COMPATIBILITY.BACKWARD } });
      this.#known.set(id, true);
      return id;
    } catch (error) {
      const status = statusOf(error) ?? 0;
      const { message } = error as Error;
      const refusal = `Schema registry, subject ${subject}: ${message}`;
      if (status === 401 || /certificate/i.test(message)) throw new Fatal(refusal);
      if ([403, 409, 422].includes(status))
        throw new RefusedSubject(`${refusal}. Mend the subject or its rights`, { cause: error });
      throw new Error(`The schema registry cannot be used (${message}). Bring it back`, { cause: error });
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
