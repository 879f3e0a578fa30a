import type { TestProject } from 'vitest/node';
import { startStack, type StackEnv } from './stack.ts';

declare module 'vitest' {
  export interface ProvidedContext {
    stackEnv: StackEnv;
  }
}

/** Gives the stack tests their servers: those that the environment names, or new ones for this run. */
export default async function setup(project: TestProject): Promise<(() => Promise<void>) | undefined> {
  const { PASSDOWN_KAFKA_BROKERS, PASSDOWN_REDIS_URL, PASSDOWN_SCHEMA_REGISTRY_URL } = process.env;
  if (PASSDOWN_KAFKA_BROKERS && PASSDOWN_REDIS_URL && PASSDOWN_SCHEMA_REGISTRY_URL) {
    project.provide('stackEnv', { PASSDOWN_KAFKA_BROKERS, PASSDOWN_REDIS_URL, PASSDOWN_SCHEMA_REGISTRY_URL });
    return undefined;
  }
  const stack = await startStack();
  project.provide('stackEnv', stack.env);
  return () => stack.stop();
}
