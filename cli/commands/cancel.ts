import type { Handoff } from '../../schemas/handoff.ts';
import { print, type JsonOption } from '../output.ts';
import { handoffPath, Remote } from '../remote.ts';

export async function cancel(options: JsonOption, id: string): Promise<void> {
  const handoff = await new Remote().send<Handoff>('POST', `${handoffPath(id)}/cancel`, {});
  print(options, handoff, `${id} ${handoff.status}`);
}
