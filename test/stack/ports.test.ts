import { randomBytes } from 'node:crypto';
import { inject } from 'vitest';
import { KafkaLog } from '../../bus/kafka/log.ts';
import { RedisStore } from '../../bus/redis/store.ts';
import { realRuntime } from '../../bus/runtime.ts';
import { logContract, storeContract } from '../suites/ports.ts';

const env = inject('stackEnv');
const prefix = `t${randomBytes(4).toString('hex')}.`;

logContract(() => new KafkaLog({ brokers: env.PASSDOWN_KAFKA_BROKERS.split(','), prefix }, realRuntime()));
storeContract(() => RedisStore.open({ url: env.PASSDOWN_REDIS_URL, prefix }, realRuntime()));
