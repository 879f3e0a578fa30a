import { UsageError } from '../../schemas/usage-error.ts';
import type { CustodyRequest, ErasureReceipt, Holds, HoldState } from '../../schemas/vault.ts';
import { print, type JsonOption } from '../output.ts';
import { Remote } from '../remote.ts';

type Options = JsonOption & { task?: string; subject?: string; reason?: string };

function bodyOf({ task: task_id, subject, reason }: Options): CustodyRequest {
  if ((task_id === undefined) === (subject === undefined)) throw new UsageError('Give either --task or --subject');
  return { task_id, subject, reason };
}

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export async function erase(options: Options): Promise<void> {
  const receipt = await new Remote().send<ErasureReceipt>('POST', '/v1/erasures', bodyOf(options));
  const { at, reason, erased, remains } = receipt;
  const name = options.task ?? options.subject;
  print(
    options,
    receipt,
    erased.length > 0
      ? `Erased the contents of ${name} at ${at}:`
      : `Nothing was erased: the vault holds nothing under ${name}.`,
    ...erased.map(
      ({ task_id, values, attachments, other_subjects }) =>
        `  ${task_id}: ${counted(values, 'value')}, ${counted(attachments, 'attachment')}` +
        (other_subjects ? `. It was also about ${counted(other_subjects, 'other subject')}` : ''),
    ),
    ...(reason ? [`Reason: ${reason}`] : []),
    'What remains:',
    ...remains.map((line) => `  ${line}`),
  );
}

async function listHolds(options: Options): Promise<void> {
  const found = await new Remote().get<Holds>('/v1/holds');
  const lines = found.holds.map(
    ({ task_id, subject, by, at, reason }) =>
      `${at}  ${subject === undefined ? `task ${task_id}` : `subject ${subject}`}  by ${by}${reason ? `: ${reason}` : ''}`,
  );
  if (found.more) lines.push('Older holds are not listed.');
  print(options, found, ...(lines.length > 0 ? lines : ['Nothing is under a hold.']));
}

export async function hold(options: Options & { release?: boolean; list?: boolean }): Promise<void> {
  if (options.list) return listHolds(options);
  const path = options.release ? '/v1/holds/release' : '/v1/holds';
  const state = await new Remote().send<HoldState>('POST', path, bodyOf(options));
  const notHeld =
    options.task === undefined ? 'was not under a hold' : 'had no hold of its own. A hold on one of its subjects stays';
  const [changed, unchanged] = state.held
    ? ['is under a hold', 'was already under a hold, which stays as it was. One release ends it']
    : ['is released', notHeld];
  const covered =
    state.tasks === 0
      ? 'The vault holds nothing under this name so far. If it should, check its spelling.'
      : state.tasks && `It covers ${counted(state.tasks, 'task')} so far.`;
  const outcome = `${options.task ?? options.subject} ${state.changed ? changed : unchanged}.`;
  print(options, state, outcome, ...(covered ? [covered] : []));
}
