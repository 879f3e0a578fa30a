import type { Question } from '../../../schemas/bodies.ts';
import type { AttemptOutcome } from '../../../schemas/contacts.ts';

/** All that a channel learns of a handoff: never the trace, the facts or an action's arguments. */
export interface Message {
  /** The same when the attempt is repeated. */
  id: string;
  request_id: string;
  human: string;
  title: string;
  /** Left out on a cold step. */
  summary?: string;
  question?: Question;
  action_name?: string;
  /** A supervised handoff is settled only by a person who has signed in. */
  supervised: boolean;
  answer_by: string;
}

export interface Delivery {
  outcome: AttemptOutcome;
  /** A short cause for the ledger. It holds no address. */
  detail?: string;
}

export interface Sender {
  /** Never rejects, but for an aborted signal. */
  send(address: string, message: Message, signal: AbortSignal): Promise<Delivery>;
}
