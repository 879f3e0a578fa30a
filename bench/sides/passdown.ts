import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import type { Environment } from '../../bus/settings.ts';
import type { Client } from '../../sdk/index.ts';
import { ANSWER, SLOW } from '../work.ts';
import type { Sides } from './side.ts';

/** From `dist` of the installation's own build, so that what is measured is what is shipped. */
const built = <T>(env: Environment, path: string): Promise<T> =>
  import(pathToFileURL(join(env.BENCH_BUILD as string, 'dist', path)).href);

export async function clientOf(agent: string, env: Environment = process.env): Promise<Client> {
  if (!env.PASSDOWN_KAFKA_BROKERS) {
    const { Passdown } = await built<typeof import('../../sdk/index.ts')>(env, 'sdk/index.js');
    return new Passdown({ url: env.PASSDOWN_URL, token: env.PASSDOWN_TOKEN });
  }
  const { KafkaPassdown } = await built<typeof import('../../sdk/kafka/index.ts')>(env, 'sdk/kafka/index.js');
  return new KafkaPassdown({
    agent,
    brokers: env.PASSDOWN_KAFKA_BROKERS.split(','),
    prefix: env.PASSDOWN_TOPIC_PREFIX,
  });
}

export const sides: Sides = {
  async submitter() {
    const client = await clientOf('triage');
    return {
      trip: async (request) => (await client.handoff(request)).choice,
      check: async (check) => (await client.check(check)).proceed,
    };
  },
  async worker(concurrency) {
    const reaction = { answer: ANSWER };
    (await clientOf('specialist')).work(
      ({ task_id }) => (task_id.endsWith(SLOW.suffix) ? sleep(SLOW.ms, reaction) : reaction),
      { concurrency },
    );
  },
};
