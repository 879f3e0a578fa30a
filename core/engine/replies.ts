// The first reply to each command, which answers its repeats.
import type { QuotedCommand, Reply } from '../../schemas/commands.ts';
import type { Event } from '../../schemas/events.ts';
import type { Draft, State, Tables } from './state.ts';
import { later } from './time.ts';
import { hasChange } from './versions.ts';

const KEEP_REPLY_MS = 3_600_000;
/** The partitions share this many replies to checks that left nothing behind. To change it is to change the rules. */
const RECENT_COMMANDS = 10_000;
const LEAST_RECENT_COMMANDS = 500;

/** Whether a stored reply still answers the command at this offset and time. */
export function stillAnswers(
  { keep_until, through = Infinity }: Tables['reply'],
  offset: number,
  now: string,
): boolean {
  return keep_until > now && offset <= through;
}

/** An allowance, a sample and a spike must not be counted twice. Any other check can safely be judged again. */
function leavesTrace(event: Event): boolean {
  return event.type === 'check.made' ? event.data.spike !== undefined : !event.type.startsWith('command.');
}

/** For how many of its partition's later commands a reply is kept, if there is such a limit. */
function commandsKeptFor(state: State, { type }: QuotedCommand, events: readonly Event[]): number | undefined {
  if (type !== 'check.request' || events.some(leavesTrace)) return undefined;
  if (!hasChange(events[0]?.rules_version ?? 1, 'replies_to_checks_are_bounded')) return undefined;
  const partitions = state.get('installation', '')?.partitions ?? 1;
  return Math.max(Math.floor(RECENT_COMMANDS / partitions), LEAST_RECENT_COMMANDS);
}

/** Stores a command's first reply. `apply` calls this too, for decisions read from the log. */
export function rememberReply(state: Draft, events: readonly Event[], reply: Reply): void {
  const [first] = events;
  if (first?.type !== 'command.received' || events.at(-1)?.type === 'command.repeated') return;
  const { command, offset } = first.data;
  // Only the refusal of a suspended caller can pass over a stored reply, so a rebuild need not read the others.
  const stored = reply.error && state.get('reply', command.id);
  if (stored && stillAnswers(stored, offset, first.at)) return;
  // A refusal with `retry_after_seconds` is kept only that long, so that the retry is decided afresh.
  // One for a suspension must not outlast it either.
  const pauseSeconds = reply.error?.code === 'suspended' ? 1 : reply.error?.retry_after_seconds;
  const keep_until = later(first.at, pauseSeconds ? pauseSeconds * 1000 : KEEP_REPLY_MS);
  const commands = commandsKeptFor(state, command, events);
  state.set('reply', command.id, { reply, keep_until, through: commands && offset + commands });
}
