// What the notes of `passdown migrate` allow. They see to it that a folder and its cluster never both serve.
import type { Arrival, ArrivalNote, DepartureNote, InstallationNote } from '../../schemas/installation-notes.ts';
import { Fatal } from '../runtime.ts';

/** The move that a folder is in, or has been through. */
export function departureIn(notes: InstallationNote[]): DepartureNote | undefined {
  const last = notes.findLast((note) => note.type === 'departure');
  return last?.state === 'undone' ? undefined : last;
}

export function arrivalsIn(notes: InstallationNote[]): ArrivalNote[] {
  return notes.filter((note) => note.type === 'arrival');
}

export function requireNotDeparted(notes: InstallationNote[], data: string): void {
  const departure = departureIn(notes);
  if (!departure) return;
  const command = `passdown migrate --from ${data}`;
  throw new Fatal(
    departure.state === 'finished'
      ? `${data} was moved to ${departure.to} by \`passdown migrate\`, and serves no more. Give that cluster's ` +
          `settings and this folder's keys, which \`${command}\` lists again`
      : `${data} is being moved to ${departure.to}. To finish, run \`${command}\` again with that cluster's ` +
          `settings. To serve from this folder instead, run \`${command} --undo\``,
  );
}

/** Undefined for a log that no move has filled. Throws for one that is half filled. */
export function requireArrived(notes: InstallationNote[]): Arrival | undefined {
  const arrivals = arrivalsIn(notes);
  const [last, arrival] = [arrivals.at(-1), arrivals.find(({ finished }) => finished)?.finished];
  if (!last || arrival) return arrival;
  throw new Fatal(
    `This cluster holds only a part of the installation ${last.installation}, whose move has not finished. ` +
      `Run \`passdown migrate --from ${last.from}\` again`,
  );
}
