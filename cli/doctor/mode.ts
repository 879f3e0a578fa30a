import { requireArrived, requireNotDeparted } from '../../bus/migration/notes.ts';
import type { SetUp } from './check.ts';
import { notesOf } from './secret.ts';

export async function mode(setUp: SetUp): Promise<string> {
  // Why the log cannot be read is another check's to say.
  const notes = await notesOf(setUp).catch(() => []);
  requireNotDeparted(notes, setUp.data);
  requireArrived(notes);
  return `${setUp.cluster ? 'cluster' : 'embedded'}, on Node ${process.versions.node}`;
}
