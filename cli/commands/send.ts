import type { Handoff } from '../../schemas/handoff.ts';
import { handoffLines } from '../describe.ts';
import { readUserFile } from '../files.ts';
import { print, type JsonOption } from '../output.ts';
import { Remote } from '../remote.ts';

export async function send(options: JsonOption & { wait?: boolean }, file: string): Promise<void> {
  // The text goes as it is, so that the server sees a duplicate key or an integer that is too large.
  const request = readUserFile(file);
  const remote = new Remote();
  let handoff = await remote.send<Handoff>('POST', '/v1/handoffs', request);
  if (options.wait && !handoff.terminal) {
    console.error(`Waiting for ${handoff.request_id}`);
    handoff = await remote.untilEnded(handoff);
  }
  print(options, handoff, ...handoffLines(handoff));
}
