import { inject } from 'vitest';
import { financeExample } from '../suites/finance-example.ts';

financeExample(() => ({ cluster: inject('stackEnv') }));
