// Server-sent events that tell an open page when to read again. They carry ids and names, never content.
import { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import { Bell, sleep } from '../../../bus/runtime.ts';
import { accessOf } from '../../../core/view.ts';
import { PassdownError } from '../../../schemas/errors.ts';
import type { LiveUpdate } from '../../../schemas/inbox.ts';
import type { Principal } from '../../../schemas/primitives.ts';
import type { Desk, OnGone } from '../desk.ts';
import { readHandoffs } from '../listing.ts';
import type { Inbox } from './inbox.ts';
import { Presence } from './presence.ts';
import { EVERYONE } from './sessions.ts';

const KEEP_ALIVE_MS = 10_000;
const PACE_MS = 200;
/** Past this, it costs less for the page to read again than for us to find out whose the changes are. */
const MAX_CHANGES = 200;

async function visibleTo(desk: Desk, who: Principal, ids: string[]): Promise<string[]> {
  const [policy, handoffs] = await Promise.all([desk.policy(), readHandoffs(desk, ids)]);
  return ids.filter((_id, index) => handoffs[index] && accessOf(handoffs[index], who, policy));
}

interface Watcher {
  /** Runs before each update, so that a session that has ended ends the stream. */
  identify(): Promise<Principal>;
  /** The handoff that the page shows. */
  at: string;
  onGone: OnGone;
}

async function* updates(desk: Desk, presence: Presence, { identify, at, onGone }: Watcher): AsyncGenerator<LiveUpdate> {
  const { runtime, notices } = desk.bus;
  const bell = new Bell(runtime);
  const ids = new Set<string>();
  let [open, everything] = [true, true];
  const note = (key: string): void => {
    if (ids.size < MAX_CHANGES) ids.add(key.slice('handoff/'.length));
    else everything = true;
    bell.ring();
  };
  const stops = [
    notices.on('handoff', note),
    notices.on('policy', () => ((everything = true), bell.ring())),
    notices.on('looking', bell.ring),
    notices.on('revoked', bell.ring),
    onGone(() => ((open = false), bell.ring())),
  ];
  try {
    const { kind, id } = await identify();
    const self = kind === 'human' ? id : undefined;
    if (self && (await visibleTo(desk, { kind, id }, [at])).length > 0) stops.push(presence.visit(at, self));
    for (let [sentAt, sent] = [0, '']; open; await bell.wait(sentAt + KEEP_ALIVE_MS - runtime.now())) {
      const who = await identify();
      const [noted, all] = [[...ids], everything];
      ids.clear();
      everything = false;
      const changed = all ? 'all' : await visibleTo(desk, who, noted);
      const visits = presence.everyoneBut(self);
      const seen = await visibleTo(desk, who, [...visits.keys()]);
      const looking = Object.fromEntries(seen.map((request_id) => [request_id, visits.get(request_id) ?? []]));
      if (changed.length > 0 || JSON.stringify(looking) !== sent || runtime.now() >= sentAt + KEEP_ALIVE_MS) {
        [sentAt, sent] = [runtime.now(), JSON.stringify(looking)];
        yield { changed, looking };
      }
      await sleep(runtime, PACE_MS);
    }
  } catch (error) {
    // The page finds out why by its next request: the session has ended, or the store is away.
    if (!(error instanceof PassdownError)) throw error;
  } finally {
    stops.forEach((stop) => stop());
  }
}

export function liveRoute(app: FastifyInstance, { desk, sessions, waits }: Inbox): void {
  const presence = new Presence(desk.bus);
  const options = { ...sessions.only(EVERYONE), exposeHeadRoute: false };
  app.get<{ Querystring: { at?: string } }>('/inbox/api/live', options, (request, reply) => {
    const watcher = { identify: () => sessions.of(request), at: String(request.query.at), onGone: waits.of(reply) };
    const events = async function* (): AsyncGenerator<string> {
      for await (const update of updates(desk, presence, watcher)) yield `data: ${JSON.stringify(update)}\n\n`;
    };
    // The header keeps nginx from holding events back.
    return reply.type('text/event-stream').header('x-accel-buffering', 'no').send(Readable.from(events()));
  });
}
