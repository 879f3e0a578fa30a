import { inject } from 'vitest';
import { guardSuite } from '../suites/guard.ts';

guardSuite(() => ({ cluster: inject('stackEnv'), names: ['all'] }));
