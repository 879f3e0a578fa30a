// Later releases' folders are opened with the stack's tests, which have more time.
import { describe } from 'vitest';
import { storedSuite } from '../suites/stored.ts';
import { releases } from './fixtures.ts';

describe.each(releases().filter(({ name }) => name === 'v1'))('what $name stored', storedSuite);
