import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { SqliteLog } from '../bus/sqlite/log.ts';
import { SqliteStore } from '../bus/sqlite/store.ts';
import { logContract, storeContract } from './suites/ports.ts';
import { scratch } from './support/site.ts';

const folder = scratch();
afterAll(() => rmSync(folder, { recursive: true }));

logContract(() => new SqliteLog(join(folder, 'log.db')));
storeContract(() => new SqliteStore(join(folder, 'store.db')));
