import { inject } from 'vitest';
import { tracing } from '../suites/tracing.ts';

tracing(() => ({ cluster: inject('stackEnv') }));
