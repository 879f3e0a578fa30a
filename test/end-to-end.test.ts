import { endToEnd } from './suites/end-to-end.ts';

endToEnd(() => ({ env: { PASSDOWN_PARTITIONS: '2' } }));
