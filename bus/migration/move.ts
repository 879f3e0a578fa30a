// The steps of a move from a data folder to a cluster, on the ports. Four notes order them, so that a crash anywhere
// leaves at most one side able to serve:
//   1. on the cluster, "begun": it refuses to start;
//   2. in the folder, "begun": it refuses to serve, until the move is undone;
//   3. in the folder, once all is copied, "finished": the move can no longer be undone;
//   4. on the cluster, "finished": it may start.
import { RULES_VERSION } from '../../core/engine/versions.ts';
import type { Installation } from '../../schemas/commands.ts';
import type { DepartureNote, InstallationNote } from '../../schemas/installation-notes.ts';
import { recordLimitOf } from '../../schemas/limits.ts';
import { appendAll } from '../log/batches.ts';
import { appendNote, readNotes } from '../log/installation-notes.ts';
import { notesTopic, PERMANENT_TOPICS, permanentTopic, requireTopics, TOPIC } from '../log/topics.ts';
import type { Log, Store } from '../ports.ts';
import { Fatal, type Runtime } from '../runtime.ts';
import type { VaultSource, VaultTarget } from '../vault/storage.ts';
import { copyLog, streamsOf, type OnProgress } from './copy-log.ts';
import { copyVault } from './copy-vault.ts';
import { arrivalsIn, departureIn } from './notes.ts';

export interface Source {
  /** For messages. */
  name: string;
  installation: Installation;
  log: Log;
  vault?: VaultSource;
  /** Makes the first release, which reads no notes, refuse the folder or serve it again. It may replace `log`. */
  stamp(moved: boolean): Promise<void>;
}

export interface Target {
  name: string;
  log: Log;
  store: Store;
  vault?: VaultTarget;
}

export interface Move {
  from: Source;
  to: Target;
  runtime: Runtime;
  onProgress: OnProgress;
}

export type Stage = 'new' | 'begun' | 'finished';

const EMPTY_ONE = 'A move needs an empty one, or another PASSDOWN_TOPIC_PREFIX';

async function notesOn({ log }: Target): Promise<InstallationNote[]> {
  return (await log.partitionsOf(TOPIC.installation)) ? readNotes(log) : [];
}

async function holdsRecords(log: Log): Promise<boolean> {
  for (const topic of PERMANENT_TOPICS)
    for (let partition = (await log.partitionsOf(topic)) ?? 0; partition-- > 0;)
      if ((await log.end(topic, partition)) > 0) return true;
  return false;
}

async function requireEmptyLog({ from, to }: Move, notes: InstallationNote[]): Promise<void> {
  const arrivals = arrivalsIn(notes);
  // A run that was killed between its first two notes has left only the first.
  const others = arrivals.filter(({ installation }) => installation !== from.installation.id);
  if (others.length === 0 && arrivals.length === notes.length && !(await holdsRecords(to.log))) return;
  if (others.length > 0 || arrivals.length === 0)
    throw new Fatal(`The cluster holds another installation, in ${to.name}. ${EMPTY_ONE}`);
  throw new Fatal(
    arrivals.some(({ finished }) => finished)
      ? `This installation has been moved to ${to.name} already. ${from.name} is a copy of its folder, and must not be served`
      : `The cluster holds a part of an earlier move of this installation, in ${to.name}. ${EMPTY_ONE}`,
  );
}

async function requireEmptyStore({ from, to }: Move): Promise<void> {
  for (let partition = 0; partition < from.installation.partitions; partition++)
    if ((await to.store.read(partition, [])).position > 0)
      throw new Fatal(`Redis holds the state of another installation under this prefix. ${EMPTY_ONE}`);
}

async function requireOwnVault({ from, to }: Move, stage: Stage): Promise<void> {
  const [found, own] = [await to.vault?.header(), await from.vault?.header()];
  if (!found || (stage === 'begun' && own?.hashKey.equals(found.hashKey))) return;
  const whose = found.installation === from.installation.id ? 'an earlier copy of this' : 'another';
  throw new Fatal(`PostgreSQL holds the vault of ${whose} installation under this prefix. ${EMPTY_ONE}`);
}

/** How far this folder's move to this cluster has come. Throws if the cluster cannot take it. It changes nothing. */
export async function stageOf(move: Move): Promise<Stage> {
  const { from, to } = move;
  const [departure, notes] = [departureIn(await readNotes(from.log)), await notesOn(to)];
  const own = arrivalsIn(notes).filter((note) => note.move === departure?.move);
  if (own.some(({ finished }) => finished)) return 'finished';
  if (!departure) await requireEmptyLog(move, notes);
  else if (own.length === 0) {
    throw new Fatal(
      `${from.name} ${departure.state === 'finished' ? 'was' : 'is being'} moved to another cluster: ${departure.to}. ` +
        `These settings name one that knows nothing of that move` +
        (departure.state === 'finished' ? '' : '. To give that move up, run this command with --undo'),
    );
  }
  const stage = departure ? 'begun' : 'new';
  await requireEmptyStore(move);
  await requireOwnVault(move, stage);
  return stage;
}

async function begin({ from, to, runtime }: Move): Promise<DepartureNote> {
  const { installation } = from;
  const { partitions } = installation;
  const specs = PERMANENT_TOPICS.map((name) => permanentTopic(name, partitions, recordLimitOf(installation)));
  await requireTopics(to.log, [...specs, notesTopic()]);
  const move = runtime.random().slice(0, 32);
  await appendNote(to.log, { v: 1, type: 'arrival', move, installation: installation.id, from: from.name });
  const departure = { v: 1, type: 'departure', move, state: 'begun', to: to.name } as const;
  await appendNote(from.log, departure);
  return departure;
}

/** For a move that `stageOf` allows and that has not finished. `added` are notes for the cluster beside the folder's. */
export async function carryOut(move: Move, added: InstallationNote[] = []): Promise<void> {
  const { from, to, runtime, onProgress } = move;
  const { id, partitions } = from.installation;
  const earlier = departureIn(await readNotes(from.log));
  const departure = earlier ?? (await begin(move));
  await from.stamp(true);
  const streams = await streamsOf(from.log, partitions);
  await copyLog({ from: from.log, to: to.log, runtime, onProgress }, streams, earlier !== undefined);
  if (from.vault && to.vault) await copyVault(from.vault, to.vault, partitions, onProgress);

  await appendNote(from.log, { ...departure, state: 'finished' });
  const events_end = streams.filter(({ topic }) => topic === TOPIC.events).map(({ end }) => end);
  const finished = { events_end, rules_version: RULES_VERSION };
  // Nothing names a note by its offset, and the same run of notes twice means what it means once.
  const notes: InstallationNote[] = [
    ...(await readNotes(from.log)).filter(({ type }) => type !== 'departure'),
    ...added,
    { v: 1, type: 'arrival', move: departure.move, installation: id, from: from.name, finished },
  ];
  const records = notes.map((note) => ({ value: JSON.stringify(note) }));
  await appendAll(to.log, TOPIC.installation, 0, records);
}

/** Lets the folder serve again. It needs no cluster: until the third note, none can have started. Safe to repeat. */
export async function undo(from: Source): Promise<DepartureNote | undefined> {
  const departure = departureIn(await readNotes(from.log));
  if (departure?.state === 'finished') {
    throw new Fatal(
      `The move of ${from.name} to ${departure.to} cannot be undone, because that cluster may have served since. ` +
        'If it refuses to start, run this command again without --undo',
    );
  }
  if (departure) await appendNote(from.log, { ...departure, state: 'undone' });
  await from.stamp(false);
  return departure;
}
