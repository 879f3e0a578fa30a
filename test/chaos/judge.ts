// Holds what clients were told against the ledger's export. It never looks at the services' own state.
import { createReadStream, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Story } from './load.ts';
import type { Custody } from './vault.ts';

const ENDING = /^handoff\.(completed|declined|unanswered|expired|cancelled|failed)$/;

export interface Told {
  stories: Map<string, Story>;
  accepted: Map<string, string[]>;
  /** How many calls the telephone provider was asked to place. */
  callsAbout(requestId: string): number;
}

export interface Recorded {
  ids: string[];
  title?: string;
  endings: { status: string; rationale?: string }[];
  /** For each deadline that fired, how long after its time. */
  lateMs: number[];
}

async function* linesOf(file: string) {
  for await (const line of createInterface({ input: createReadStream(file) })) yield JSON.parse(line);
}

/** The texts that one shard's export opens, by their pointers. */
async function textsIn(file: string): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  if (!existsSync(file)) return texts;
  for await (const { pointer, text, gone } of linesOf(file)) texts.set(pointer, gone ? `[${gone}]` : JSON.parse(text));
  return texts;
}

/** What the export says of each task. */
export async function readExport(folder: string): Promise<Map<string, Recorded>> {
  const tasks = new Map<string, Recorded>();
  const hops = new Map<string, { step_deadline?: string; expires_at: string }>();
  for (const shard of readdirSync(folder)) {
    const texts = await textsIn(join(folder, shard, 'contents.jsonl'));
    const opened = (text?: string): string | undefined => texts.get(text) ?? text;
    for await (const { event } of linesOf(join(folder, shard, 'records.jsonl'))) {
      const { type, at, task_id, request_id, data } = event;
      if (!task_id?.startsWith('task-')) continue;
      if (!tasks.has(task_id)) tasks.set(task_id, { ids: [], endings: [], lateMs: [] });
      const { ids, endings, lateMs } = tasks.get(task_id);
      const fired = (due) => lateMs.push(Date.parse(at) - Date.parse(due));
      if (type === 'handoff.accepted') ids.push(request_id);
      if (type === 'handoff.accepted') tasks.get(task_id).title = opened(data.title);
      if (type === 'hop.added') hops.set(task_id, { step_deadline: data.step_deadline, expires_at: data.expires_at });
      if (type === 'step.ended' && data.why === 'deadline') fired(hops.get(task_id).step_deadline);
      if (type === 'handoff.expired') fired(hops.get(task_id).expires_at);
      if (ENDING.test(type)) endings.push({ status: ENDING.exec(type)[1], rationale: opened(data.rationale) });
    }
  }
  return tasks;
}

function* breachesOfCustody({ title, first, held, erasure, last }: Custody, exported: string | undefined) {
  if (first.hasPointer || last?.hasPointer) yield 'showed a pointer to its source';
  if (first.title !== title) yield 'gave its source a result without its contents';
  if (erasure !== undefined && erasure !== (held ? 'on_hold' : 'acknowledged'))
    yield `was ${held ? 'held' : 'not held'}, and its erasure was ${erasure}`;
  if (erasure !== 'acknowledged') {
    if (exported !== title || (last && (last.erased || last.title !== title))) yield 'lost contents that nobody erased';
  } else if (
    !last?.erased ||
    [exported, last.title, last.rationale].some((text) => text !== undefined && text !== '[erased]')
  ) {
    yield 'can still be read after its erasure';
  }
}

/** After an erasure only the result has the words. */
function openedEnding(ending: Recorded['endings'][number] | undefined, custody: Custody | undefined) {
  if (custody?.erasure !== 'acknowledged' || ending?.rationale === undefined) return ending;
  return { ...ending, rationale: custody.first.rationale };
}

function* breachesOf(story: Story, { ids, title, endings, lateMs }: Recorded, answers: string[], calls: number) {
  const { kind, request_id, result, custody } = story;
  const ending = openedEnding(endings[0], custody);
  if (custody) yield* breachesOfCustody(custody, title);
  if (request_id === undefined) yield 'was never acknowledged';
  else if (!ids.includes(request_id)) yield 'was lost: it was acknowledged and is not in the ledger';
  if (ids.length > 1) yield `made ${ids.length} handoffs`;
  if (endings.length > 1 || answers.length > 1) yield 'was settled twice';
  if (answers.some((rationale) => rationale !== ending?.rationale)) yield 'lost an answer that was acknowledged';
  if (calls > 1) yield `made ${calls} calls`;
  if (['expire', 'escalate'].includes(kind) && lateMs.length === 0) yield 'forgot its deadline';
  if (lateMs.some((ms) => ms < 0)) yield 'fired a deadline early';
  if (!result) yield `gave its source no result; the ledger has ${ending?.status ?? 'no ending'}`;
  else if (result.status !== ending?.status || result.rationale !== ending.rationale)
    yield `told its source ${result.status}, which is not the ledger’s ending`;
  else if (kind !== 'call' && result.status !== (kind === 'expire' ? 'expired' : 'completed'))
    yield `ended as ${result.status}`;
}

/** One sentence for each broken promise. */
export function judge({ stories, accepted, callsAbout }: Told, tasks: Map<string, Recorded>): string[] {
  return [...stories].flatMap(([task, story]) => {
    const recorded = tasks.get(task) ?? { ids: [], endings: [], lateMs: [] };
    const breaches = breachesOf(story, recorded, accepted.get(story.request_id) ?? [], callsAbout(story.request_id));
    return [...breaches].map((breach) => `${task} (${story.kind}) ${breach}`);
  });
}
