// An auditor's or an admin's reads of the vault, and their record.
import { z } from 'zod';
import type { Declarations } from './declaration.ts';
import { MAX_POINTERS_READ } from './limits.ts';
import { Key } from './primitives.ts';

export const ReadPurpose = z
  .enum([
    'export',
    'evidence',
    'subject',
    'story',
    'search',
    'journal',
    'replay',
    'program',
    'handoff',
    'list',
    'attachment',
  ])
  .describe('What the contents are read for. It is recorded in the ledger');
export type ReadPurpose = z.infer<typeof ReadPurpose>;

const Pointer = z
  .string()
  .regex(
    /^(sealed:[0-9a-f]{24}:[0-9a-f]{64}(:[0-9a-f]{16}|:\d{1,5}k)?|att_[0-9a-f]{24}_[0-9a-f]{64})$/,
    'must be a pointer or an attachment_id from a record',
  );

export const ContentsRequest = z.strictObject({
  pointers: z.array(Pointer).max(MAX_POINTERS_READ),
  purpose: ReadPurpose,
  task_id: Key.optional().describe('The read is recorded in this task, and values of any other are left out'),
});
export type ContentsRequest = z.infer<typeof ContentsRequest>;

export const ContentEntry = z.union([
  z.strictObject({
    pointer: z.string(),
    salt: z.string(),
    text: z.string().describe('The value as JSON, or an attachment’s description'),
  }),
  z.strictObject({ pointer: z.string(), gone: z.enum(['erased', 'damaged', 'left out']) }),
]);
export type ContentEntry = z.infer<typeof ContentEntry>;

export const ContentList = z.strictObject({ contents: z.array(ContentEntry) });
export type ContentList = z.infer<typeof ContentList>;

export const DownloadQuery = z.object({
  purpose: ReadPurpose.optional().describe(
    'With it, an auditor or an admin gets any file that a record names, such as a check’s',
  ),
});

export const SubjectRequest = z.strictObject({ subject: Key });
export const SubjectTasks = z.strictObject({ task_ids: z.array(z.string()) });
export type SubjectTasks = z.infer<typeof SubjectTasks>;

const Read = z.strictObject({ purpose: ReadPurpose });

export const READ_COMMANDS = { 'contents.read': { body: Read, since: 2 } } as const satisfies Declarations;
export const READ_EVENTS = { 'contents.read': Read };
