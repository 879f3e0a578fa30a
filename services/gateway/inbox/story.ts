// A task's story for auditors and admins, and its report.
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { FastifyInstance } from 'fastify';
import { accountOf } from '../../../audit/account/account.ts';
import { verifiersOf } from '../../../audit/export/keys.ts';
import { reportOf } from '../../../audit/report/report.ts';
import { INDEX } from '../../../core/engine/indexes.ts';
import { validate } from '../../../core/intake/faults.ts';
import { openEvidence } from '../../../core/proofs/evidence.ts';
import {
  contentReader,
  openWith,
  pointersOfBundle,
  withContents,
  type AskContents,
} from '../../../core/proofs/fetch-contents.ts';
import { bytesBehind } from '../../../core/vault/pointers.ts';
import type { Context } from '../../../schemas/bodies.ts';
import { PassdownError } from '../../../schemas/errors.ts';
import type { Story } from '../../../schemas/inbox.ts';
import { TaskQuery, type Evidence, type LedgerKey } from '../../../schemas/ledger.ts';
import type { Actor } from '../../../schemas/primitives.ts';
import { readContents } from '../../http/audited-contents.ts';
import type { HandoffService } from '../handoff-service.ts';
import { scanHandoffs } from '../listing.ts';
import { ledgerReader, type LedgerReader } from './ledger-reader.ts';
import type { Inbox } from './options.ts';
import { MAX_SCANNED } from './queue.ts';

const MAX_RECORDS = 5000;
const MAX_BYTES = 8 * 1024 * 1024;
/** Of the records, for the page to offer a report. The bundle may be twice as large, because it adds their receipts. */
const MAX_REPORT_BYTES = 16 * 1024 * 1024;
const MAX_MATCHES = 20;

type StoryRecord = Story['records'][number];

/** Traces and resume states can be megabytes, and the story shows neither. */
function dropBulk({ event }: StoryRecord): void {
  if (event.type !== 'command.received') return;
  const body = event.data.command.body as { context?: Partial<Context>; resume_state?: unknown } | undefined;
  if (body?.context?.trace) body.context.trace = undefined;
  if (body?.resume_state) body.resume_state = undefined;
}

async function storyOf(read: LedgerReader, ask: AskContents, task_id: string): Promise<Story> {
  const input = await read('records', { task_id, policies: 'true' });
  const all: StoryRecord[] = [];
  const records: StoryRecord[] = [];
  let [kept, whole, more] = [0, 0, false];
  try {
    for await (const line of createInterface({ input })) {
      more = records.length === MAX_RECORDS || kept > MAX_BYTES;
      if (more) break;
      const { seq, hash, event } = JSON.parse(line) as StoryRecord;
      const record = { seq, hash, event };
      dropBulk(record);
      all.push(record);
      if (event.type !== 'command.received' && event.type !== 'policy.changed') records.push(record);
      kept += (event.type === 'command.received' ? JSON.stringify(event).length : line.length) + bytesBehind(event);
      whole += line.length + bytesBehind(line);
    }
  } finally {
    input.destroy();
  }
  const shown = await openWith(contentReader(ask, { purpose: 'story', task_id }), { all, records });
  return {
    task_id,
    account: accountOf(shown.all),
    records: shown.records,
    more,
    has_report: !more && whole <= MAX_REPORT_BYTES,
  };
}

/** The tasks of the newest handoffs that have this text in their task's id, or at the start of their own. */
async function tasksLike(handoffService: HandoffService, text: string): Promise<NonNullable<Story['search']>> {
  const named = await handoffService.bus.rows.outline(text.toLowerCase());
  const { contents } = handoffService.bus;
  if (named)
    return contents.open({ matches: [{ task_id: named.task_id, title: named.title }], more: false }, 'lenient');
  await handoffService.bus.inForce.requirePolicyEverywhere(1);
  const part = text.toLowerCase();
  const titles = new Map<string, string>();
  let [scanned, more] = [0, false];
  for await (const { handoff } of scanHandoffs(handoffService, [INDEX.all], { reverse: true })) {
    const { task_id, request_id, title } = handoff;
    const fits = task_id.toLowerCase().includes(part) || request_id.startsWith(part);
    more = scanned++ === MAX_SCANNED || (fits && titles.size === MAX_MATCHES && !titles.has(task_id));
    if (more) break;
    if (fits) titles.set(task_id, title);
  }
  return contents.open({ matches: [...titles].map(([task_id, title]) => ({ task_id, title })), more }, 'lenient');
}

/** A task's id may itself end in a space, so the text is first tried as it was typed. */
async function findStory(
  read: LedgerReader,
  ask: AskContents,
  handoffService: HandoffService,
  typed: string,
): Promise<Story> {
  const trimmed = typed.trim() || typed;
  let story = await storyOf(read, ask, typed);
  if (story.records.length === 0 && trimmed !== typed) story = await storyOf(read, ask, trimmed);
  if (story.records.length > 0) return story;
  const search = await tasksLike(handoffService, trimmed);
  const [only, second] = search.matches;
  return only && !second ? storyOf(read, ask, only.task_id) : { ...story, search };
}

function tooLargeForReport(): PassdownError {
  return new PassdownError('too_large', 'This task is too large for a report here. Run `passdown ledger evidence`');
}

async function jsonOf(input: Readable): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of input as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > 2 * MAX_REPORT_BYTES) throw tooLargeForReport();
    chunks.push(chunk);
  }
  return JSON.parse(Buffer.concat(chunks).toString());
}

export function storyRoutes(app: FastifyInstance, inbox: Inbox): void {
  const auditors = inbox.sessions.only(['auditor', 'admin']);
  const asking =
    (actor: Actor): AskContents =>
    (request) =>
      readContents(inbox.handoffService.bus, actor, request);
  app.get('/inbox/api/story', auditors, ({ actor, query }) =>
    findStory(ledgerReader(app, inbox, actor), asking(actor), inbox.handoffService, validate(TaskQuery, query).task_id),
  );

  app.get('/inbox/api/report', auditors, async ({ actor, query }, reply) => {
    const { task_id } = validate(TaskQuery, query);
    const read = ledgerReader(app, inbox, actor);
    const verifiers = verifiersOf(((await jsonOf(await read('key'))) as LedgerKey).key);
    const bare = (await jsonOf(await read('evidence', { task_id }))) as Evidence;
    if (bytesBehind(pointersOfBundle(bare)) > MAX_REPORT_BYTES) throw tooLargeForReport();
    const evidence = openEvidence(await withContents(bare, asking(actor), 'evidence'), verifiers);
    const name = `report-${task_id.replace(/[^\w-]+/g, '-').slice(0, 80)}.html`;
    reply.type('text/html; charset=utf-8').header('content-disposition', `attachment; filename="${name}"`);
    return reportOf(evidence, verifiers);
  });
}
