import { Queue, QueueEvents, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { ANSWER } from '../work.ts';
import type { Sides } from './side.ts';

const QUEUE = 'trips';
const connect = (): Redis => new Redis(process.env.BENCH_REDIS_URL as string, { maxRetriesPerRequest: null });

export const sides: Sides = {
  async submitter() {
    // Finished jobs are trimmed, as BullMQ advises for production. Passdown keeps every one.
    const defaultJobOptions = { removeOnComplete: { count: 1000 } };
    const queue = new Queue<object, typeof ANSWER>(QUEUE, { connection: connect(), defaultJobOptions });
    const events = new QueueEvents(QUEUE, { connection: connect() });
    for (const emitter of [queue, events]) emitter.setMaxListeners(0);
    await Promise.all([queue.waitUntilReady(), events.waitUntilReady()]);
    return {
      async trip(request) {
        const job = await queue.add('handoff', request, { jobId: request.task_id });
        return (await job.waitUntilFinished(events)).choice;
      },
    };
  },
  async worker(concurrency) {
    await new Worker(QUEUE, async () => ANSWER, { connection: connect(), concurrency }).waitUntilReady();
  },
};
