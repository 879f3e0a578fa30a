import { inject } from 'vitest';
import { endToEnd } from '../suites/end-to-end.ts';

endToEnd(() => ({ cluster: inject('stackEnv') }));
