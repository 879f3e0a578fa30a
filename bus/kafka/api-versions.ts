// kafkajs agrees on versions for its own requests. These two we encode ourselves.
import type { Broker } from 'kafkajs';
import { Fatal } from '../runtime.ts';
import { versionsOf, type Api } from './kafkajs-internals.ts';

/** The oldest of each is Kafka 0.11's, which brought the record format that we use. Kafka 4 still takes them all. */
const SPOKEN = {
  Produce: { apiKey: 0, oldest: 3, newest: 7 },
  // From 11 on a broker that no longer leads answers from its copy, so we would not learn that the leader has moved.
  Fetch: { apiKey: 1, oldest: 4, newest: 10 },
};

/** The newest version that both sides speak. */
export function agreeOn(broker: Broker, apiName: keyof typeof SPOKEN): Api {
  const { apiKey, oldest, newest } = SPOKEN[apiName];
  const offered = versionsOf(broker)[apiKey];
  if (offered && offered.maxVersion >= oldest && offered.minVersion <= newest)
    return { apiKey, apiName, apiVersion: Math.min(newest, offered.maxVersion) };
  throw new Fatal(
    `Kafka: Passdown speaks versions ${oldest} to ${newest} of ${apiName}, and the broker offers ` +
      (offered ? `${offered.minVersion} to ${offered.maxVersion}` : 'none'),
  );
}

/** Fails at the start, and not at the first write or in a fetch that nobody watches. */
export function requireVersions(broker: Broker): void {
  for (const apiName of ['Produce', 'Fetch'] as const) agreeOn(broker, apiName);
}
