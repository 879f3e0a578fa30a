// Every public HTTP route. A test holds this table against the routes that the server really has.
import { z } from 'zod';
import { AwayNow } from '../absences.ts';
import { Attachment, UploadQuery } from '../attachments.ts';
import { Autonomy, SpotCheckPage, SpotCheckQuery } from '../autonomy.ts';
import * as bodies from '../bodies.ts';
import { declarationOf, PUBLIC_COMMAND_TYPES, type CommandType } from '../commands.ts';
import { Contact, ContactRequest, Preview } from '../contacts.ts';
import { ContentList, ContentsRequest, DownloadQuery, SubjectRequest, SubjectTasks } from '../contents.ts';
import { Grant, Handoff, HandoffPage } from '../handoff.ts';
import * as ledger from '../ledger.ts';
import { Actor, Count, Sha256 } from '../primitives.ts';
import { OnCall, OnCallQuery } from '../schedules.ts';
import { SuspendedNow } from '../suspensions.ts';
import { IssuedToken, TokenRequest } from '../tokens.ts';
import { Upgraded } from '../upgrades.ts';
import { CustodyRequest, ErasureReceipt, Holds, HoldState } from '../vault.ts';
import { StreamRequest } from '../workers.ts';

export interface Operation {
  id: string;
  method: 'get' | 'post' | 'put';
  path: string;
  summary: string;
  /** Empty where no token is needed. */
  callers: readonly Actor['kind'][];
  query?: z.ZodObject;
  body?: z.ZodType | 'policy' | 'application/x-ndjson' | '*/*';
  /** Whether it takes the header `Idempotency-Key`. */
  repeatable?: boolean;
  status?: number;
  /** A schema for JSON, or another media type. */
  response: z.ZodType | 'application/x-ndjson' | 'text/plain' | '*/*';
}

type Row = [id: string, route: string, summary: string, details: Omit<Operation, 'id' | 'method' | 'path' | 'summary'>];

const AGENTS: Actor['kind'][] = ['agent'];
const AUDITORS: Actor['kind'][] = ['auditor', 'admin'];
const EVERYONE: Actor['kind'][] = ['agent', 'human', ...AUDITORS];
const LINES = 'application/x-ndjson';
const Status = z.strictObject({ status: z.string() });
const Readiness = Status.extend({ warnings: z.array(z.string()).optional() });
const PolicyId = z.strictObject({ version: Count, hash: Sha256 });

function commandRows(type: CommandType): Row[] {
  const { body, callers = [], route } = declarationOf(type);
  if (!route) return [];
  const { id, path, summary, query, status, response } = route;
  const fields = Object.entries(body.shape).filter(([field]) => !path.includes(`{${field}}`));
  const sent = fields.length === Object.keys(body.shape).length ? body : z.strictObject(Object.fromEntries(fields));
  return [[id, `post ${path}`, summary, { callers, query, body: sent, status, response, repeatable: true }]];
}

const contact = (verb: string, summary: string, callers: Actor['kind'][] = ['human']): Row => [
  `${verb}Contact`,
  `post /v1/contacts/{name}/${verb}`,
  summary,
  { callers, body: ContactRequest, response: Contact },
];

const audit = (
  id: string,
  path: string,
  summary: string,
  response: Operation['response'],
  query?: z.ZodObject,
): Row => [id, `get /v1/ledger/${path}`, summary, { callers: AUDITORS, query, response }];

// prettier-ignore
const ROWS: Row[] = [
  ...PUBLIC_COMMAND_TYPES.flatMap(commandRows),
  ['preview', 'post /v1/previews', 'See whom a request would reach, and in which words. It changes nothing',
    { callers: AGENTS, body: bodies.HandoffRequest, response: Preview }],
  ['mask', 'post /v1/masks', 'Get a value back without what the screen would refuse. Nothing of it is kept',
    { callers: AGENTS, body: bodies.Masking, response: bodies.Masking }],
  ['listHandoffs', 'get /v1/handoffs', 'List the caller’s handoffs, newest first',
    { callers: EVERYONE, query: bodies.ListQuery, response: HandoffPage }],
  ['getHandoff', 'get /v1/handoffs/{id}', 'Read a handoff, or wait for its end',
    { callers: EVERYONE, query: bodies.WaitQuery, response: Handoff }],
  ['watchChanges', 'get /v1/changes', 'Follow the caller’s handoffs as they change, one a line, each with a `cursor` to resume from',
    { callers: EVERYONE, query: bodies.ChangesQuery, response: LINES }],
  ['claim', 'post /v1/claims', 'Take work, under exclusive leases',
    { callers: AGENTS, body: bodies.Claims, response: z.strictObject({ claims: z.array(Grant) }) }],
  ['streamClaims', 'post /v1/claims/stream', 'Take work as it comes, a line at a time. State free places with `worker.wait` in a batch',
    { callers: AGENTS, body: StreamRequest, response: LINES }],
  ['batch', 'post /v1/batch', 'Make many calls in one request: two lines in, and one line out, for each',
    { callers: AGENTS, body: LINES, response: LINES }],
  ['uploadAttachment', 'post /v1/attachments', 'Upload a file of up to 25 MiB, for `context.attachments`. The body is its bytes',
    { callers: AGENTS, query: UploadQuery, body: '*/*', status: 201, response: Attachment }],
  ['getAttachment', 'get /v1/attachments/{attachment_id}', 'Download a file that a context names, if the caller may see that context',
    { callers: EVERYONE, query: DownloadQuery, response: '*/*' }],
  ['getContact', 'get /v1/contacts/{name}', 'Read a person’s channels, masked',
    { callers: ['human', ...AUDITORS], response: Contact }],
  contact('enroll', 'Send a code on a channel'),
  contact('verify', 'Give the code back'),
  contact('consent', 'Agree to be contacted on a verified channel'),
  contact('revoke', 'End contact on a channel', ['human', 'admin']),
  contact('test', 'Send a test message'),
  ['applyPolicy', 'put /v1/policy', 'Switch to a policy',
    { callers: ['admin'], body: 'policy', response: PolicyId.extend({ changed: z.boolean() }) }],
  ['getPolicy', 'get /v1/policy', 'Read the policy in force, without addresses',
    { callers: AUDITORS, response: PolicyId.extend({ text: z.string(), author: Actor }) }],
  ['listSuspensions', 'get /v1/suspensions', 'List the agents and the people who are suspended now',
    { callers: AUDITORS, response: SuspendedNow }],
  ['listAbsences', 'get /v1/absences', 'List the people who are away now',
    { callers: ['human', ...AUDITORS], response: AwayNow }],
  ['getOnCall', 'get /v1/on-call', 'See who is on call in each rota, and who follows',
    { callers: ['human', ...AUDITORS], query: OnCallQuery, response: OnCall }],
  ['listSpotChecks', 'get /v1/spot-checks', 'List the sampled checks that wait for the caller’s label, oldest first',
    { callers: ['human'], query: SpotCheckQuery, response: SpotCheckPage }],
  ['getAutonomy', 'get /v1/agents/{name}/autonomy', 'Read an agent’s error, its bound, and whether it may go on alone',
    { callers: ['human', ...AUDITORS], response: Autonomy }],
  ['erase', 'post /v1/erasures', 'Erase the contents of a task, or of all tasks about a subject. It answers once they are gone',
    { callers: ['admin'], body: CustodyRequest, response: ErasureReceipt }],
  ['hold', 'post /v1/holds', 'Keep a task or a subject from being erased, by request or by retention',
    { callers: ['admin'], body: CustodyRequest, response: HoldState }],
  ['release', 'post /v1/holds/release', 'End a hold', { callers: ['admin'], body: CustodyRequest, response: HoldState }],
  ['listHolds', 'get /v1/holds', 'List the holds, newest first', { callers: AUDITORS, response: Holds }],
  ['readContents', 'post /v1/contents', 'Read the values that pointers in the ledger stand for. The read is recorded',
    { callers: AUDITORS, body: ContentsRequest, response: ContentList }],
  ['listSubjectTasks', 'post /v1/subjects/tasks', 'List the tasks about a subject that are not erased',
    { callers: AUDITORS, body: SubjectRequest, response: SubjectTasks }],
  ['issueToken', 'post /v1/tokens', 'Issue a token for an agent of the policy. Each call makes a new one',
    { callers: ['admin'], body: TokenRequest, response: IssuedToken }],
  ['revokeToken', 'post /v1/tokens/revoke', 'Revoke a token, by its text or its id',
    { callers: ['admin'], body: bodies.TokenRevocation, response: z.strictObject({ token_id: z.string(), revoked: z.boolean() }) }],
  ['upgrade', 'post /v1/upgrade', 'Move to the newest rules, once every process runs this release',
    { callers: ['admin'], response: Upgraded }],
  ['whoami', 'get /v1/whoami', 'See whom a token stands for', { callers: EVERYONE, response: Actor }],
  audit('getLedgerKey', 'key', 'Read the verifier key', ledger.LedgerKey),
  audit('getCheckpoints', 'checkpoints', 'Get checkpoints over all that was acknowledged', ledger.Checkpoints),
  audit('getShardRecords', 'shards/{shard}/records', 'Download a shard’s records', LINES, ledger.RecordsQuery),
  audit('proveInclusion', 'shards/{shard}/inclusion', 'Prove that a tree holds a record', ledger.Proof, ledger.InclusionQuery),
  audit('proveConsistency', 'shards/{shard}/consistency', 'Prove that a tree extends another', ledger.Proof, ledger.ConsistencyQuery),
  audit('getTaskRecords', 'records', 'Read a task’s records', LINES, ledger.TaskRecordsQuery),
  audit('getEvidence', 'evidence', 'Get a task’s records, each with a receipt', ledger.Evidence, ledger.TaskQuery),
  ['health', 'get /healthz', 'Whether the process runs', { callers: [], response: Status }],
  ['readiness', 'get /readyz', 'Whether the process can serve', { callers: [], response: Readiness }],
  ['metrics', 'get /metrics', 'Prometheus metrics', { callers: [], response: 'text/plain' }],
  ['openapi', 'get /openapi.json', 'This document', { callers: [], response: z.looseObject({ openapi: z.string() }) }],
];

export const OPERATIONS: readonly Operation[] = ROWS.map(([id, route, summary, details]) => {
  const [method, path] = route.split(' ') as [Operation['method'], string];
  return { id, method, path, summary, ...details };
});
