import { guardSuite } from './suites/guard.ts';

guardSuite(() => ({ env: { PASSDOWN_PARTITIONS: '3' } }));
