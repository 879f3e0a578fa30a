import { join } from 'node:path';

/** A file of the public test vectors. They are not part of the project, and a run without them fails. */
export function dataFile(...parts) {
  if (!process.env.PASSDOWN_TEST_DATA) throw new Error('Set PASSDOWN_TEST_DATA to the folder of public test vectors');
  return join(process.env.PASSDOWN_TEST_DATA, ...parts);
}
