// A check's id: `chk_`, 8 hex digits of its task's hash, which give the partition, and 32 more. From version 2 of the
// rules, the first 12 of those are its command's offset, so the id also says where in the log the check is.
import { sha256 } from '../engine/canonical.ts';

const OFFSET_DIGITS = 12;
const OFFSET = /^chk_[0-9a-f]{8}([0-9a-f]{12})[0-9a-f]{20}$/;

/** Version 1 gives no offset. */
export function newCheckId(taskId: string, commandId: string, offset: number | undefined): string {
  const place = offset?.toString(16).padStart(OFFSET_DIGITS, '0') ?? '';
  return `chk_${sha256(taskId).slice(0, 8)}${place}${commandId.slice(place.length)}`;
}

/** The id of the `logged_check` row to look in. An id of version 1, or a made-up one, names a row that is not its own. */
export function loggedCheckIdOf(checkId: string): string | undefined {
  const digits = OFFSET.exec(checkId)?.[1];
  return digits && String(parseInt(digits, 16));
}
