import type { Action, HandoffRequest } from '../schemas/bodies.ts';
import type { CheckResult } from '../schemas/checks.ts';
import type { Preview } from '../schemas/contacts.ts';
import type { Failure, Grant, Handoff } from '../schemas/handoff.ts';
import type { Message } from '../schemas/messages.ts';
import type { AgentCommandType } from '../schemas/topics.ts';

export type ActionChoice = 'approve' | 'reject';

/** A request whose choice ids are the literal type `C`. */
export type Request<C extends string = string> = Omit<HandoffRequest, 'question' | 'safe_default'> & {
  question?: { text: string; choices: readonly { id: C; label: string; effect?: string }[] };
  safe_default?: NoInfer<C>;
};

export type ActionRequest = Request<ActionChoice> & { action: Action };

/** A handoff that has ended. Only `completed` has a `choice`, so a check of `choice` alone is safe. */
export type Result<C extends string | undefined = string | undefined> = Omit<
  Handoff,
  'status' | 'choice' | 'default_choice'
> &
  (
    | { status: 'completed'; choice: C; default_choice?: undefined }
    | { status: 'expired' | 'unanswered'; choice?: undefined; default_choice?: C }
    | { status: 'declined' | 'cancelled'; choice?: undefined; default_choice?: undefined }
    | { status: 'failed'; choice?: undefined; default_choice?: undefined; error: Failure }
  );

export interface CallOptions {
  /** Stops the waiting. It does not cancel the handoff. */
  signal?: AbortSignal;
}

/** Gets each message of a person. Text that it returns is sent as the reply. */
export type MessageHandler = (message: Message, handoff: Handoff) => string | void | Promise<string | void>;

export interface WaitOptions extends CallOptions {
  /** Called while the handoff is open. `handoff` also sets the request's `accepts_messages`. */
  onMessage?: MessageHandler;
}

export interface Call extends CallOptions {
  type: AgentCommandType;
  request_id?: string;
  body: object;
  /** The same across retries, so that the command takes effect once. */
  commandId: string;
  /** For a request: the caller will wait for the end, which a transport may use to save a round trip. */
  willWait?: boolean;
  /** The caller will not look at the handoff, so a transport need not fetch it. */
  quiet?: boolean;
  /** Set only while the process traces. */
  traceparent?: string;
}

export interface SupplyTerms {
  concurrency: number;
  leaseSeconds?: number;
}

export interface Supply {
  /** Waits a while for work, and returns up to `max` handoffs under exclusive leases. */
  take(max: number, signal: AbortSignal): Promise<Grant[]>;
  /** A handoff that was taken no longer needs its place. */
  freed(): void;
  /** One try of a command that quotes a lease. The worker's free places may ride on it. */
  send(call: Call): Promise<unknown>;
  close(): Promise<void>;
}

export interface Upload {
  /** The task whose requests will name the file. It is erased with that task. */
  task_id: string;
  name: string;
  /** Such as `application/pdf`. By default `application/octet-stream`. */
  type?: string;
  bytes: Uint8Array;
}

export interface AttachedFile {
  name: string;
  type: string;
  bytes: Buffer;
}

/** One try of each operation. `Client` adds the retries. */
export interface Transport {
  send(call: Call): Promise<Handoff>;
  /** Sends a check, which has a result, or an outcome, which has none. */
  ask(call: Call): Promise<CheckResult | undefined>;
  /** Only HTTP has it: a preview writes no record. */
  preview?(request: Request, signal?: AbortSignal): Promise<Preview>;
  /** Waits a while for the handoff to end, or to have more than `messagesSeen` messages, and returns it as it then stands. */
  wait(requestId: string, signal?: AbortSignal, messagesSeen?: number): Promise<Handoff>;
  supply(terms: SupplyTerms): Supply;
  close(): Promise<void>;
}
