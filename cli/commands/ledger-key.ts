import { print, type JsonOption } from '../output.ts';
import { Remote } from '../remote.ts';

export async function key(options: JsonOption): Promise<void> {
  const answer = await new Remote().get<{ key: string }>('/v1/ledger/key');
  print(options, answer, answer.key);
}
