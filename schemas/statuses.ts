export const OPEN_STATUSES = ['accepted', 'queued', 'claimed', 'awaiting_human', 'awaiting_signoff'] as const;
/** A closed list: no release adds to it. */
export const TERMINAL_STATUSES = ['completed', 'declined', 'unanswered', 'expired', 'cancelled', 'failed'] as const;

export type TerminalStatus = (typeof TERMINAL_STATUSES)[number];
export type Status = (typeof OPEN_STATUSES)[number] | TerminalStatus;

export function isTerminal(status: string): status is TerminalStatus {
  return (TERMINAL_STATUSES as readonly string[]).includes(status);
}
