import { PassdownError } from '../schemas/errors.ts';

export interface JsonOption {
  json?: boolean;
}

/** The command was used wrongly: exit 2. */
export class UsageError extends Error {}

/** Users' text stays text: control characters could redraw a terminal or reverse a line. */
export function plain(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, ' ');
}

/** Prints the value with --json, and otherwise the lines. */
export function print({ json }: JsonOption, value: unknown, ...lines: string[]): void {
  console.log(json ? JSON.stringify(value) : lines.map(plain).join('\n'));
}

export function exitCodeOf(error: unknown): number {
  return error instanceof UsageError || (error instanceof PassdownError && error.code === 'invalid_setting') ? 2 : 1;
}

export function printError(error: unknown, json: boolean): void {
  const message = error instanceof Error ? error.message : String(error);
  const code = error instanceof PassdownError ? error.code : undefined;
  const body = code ? error : { code: error instanceof UsageError ? 'usage' : 'error', message, retryable: false };
  if (json) console.log(JSON.stringify({ error: body }));
  console.error(`passdown: ${message.split('\n').map(plain).join('\n')}${code ? ` [${code}]` : ''}`);
}
