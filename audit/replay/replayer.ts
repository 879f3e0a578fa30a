// Derives a shard's decisions again with the router's own functions, so a new command needs no change here.
import { canonical } from '../../core/engine/canonical.ts';
import type { Rules } from '../../core/engine/decide.ts';
import { apply, propose } from '../../core/engine/decisions.ts';
import { requireKnownVersion } from '../../core/engine/versions.ts';
import { EMPTY_TIP, type Tip } from '../../core/engine/winners.ts';
import type { ReadContents } from '../../core/vault/open.ts';
import type { Reply } from '../../schemas/commands.ts';
import type { PastDecision } from './history.ts';
import { mismatchOf, type Mismatch } from './mismatch.ts';
import { FetchedContents, StateWithContents, type KnownContents } from './past-contents.ts';
import { PastState } from './past-state.ts';
import { recordedReply, withRecordedQuote, withRecordedOutcome } from './stand-in.ts';

export interface Difference extends Mismatch {
  shard: number;
  command_offset: number;
  at: string;
  command?: string;
  task_id?: string;
  request_id?: string;
}

interface Derived {
  mismatch?: Mismatch;
  reply: Reply;
  erased?: boolean;
}

export class Replayer {
  /** As the recorded events have left it, so that one difference does not make all later decisions differ. */
  readonly state = new PastState();
  /** How many decisions were taken as recorded, because a value that their rule needs is gone. */
  erased = 0;
  readonly #shard: number;
  readonly #rules: Readonly<Rules> | undefined;
  #tip: Tip = EMPTY_TIP;

  constructor(shard: number, rules?: Readonly<Rules>) {
    this.#shard = shard;
    this.#rules = rules;
  }

  /** Takes the shard's next decision, and says where it first differs from what the rules give. */
  take(past: PastDecision, contents: KnownContents = new Map()): Difference | undefined {
    return this.#commit(past, this.#derive(past, contents));
  }

  /** Like `take`, but it fetches the sealed values that the decision's rule asks for. */
  async takeReading(past: PastDecision, read: ReadContents | undefined): Promise<Difference | undefined> {
    const contents = new FetchedContents(read);
    return this.#commit(past, await contents.during(() => this.#derive(past, contents)));
  }

  #commit(past: PastDecision, { mismatch, reply, erased }: Derived): Difference | undefined {
    const { offset, time, events } = past;
    if (erased) this.erased++;
    const skipped = mismatchOf(offset, this.#tip.next_command, 'command_offset');
    this.#tip = { hash: null, time, next_command: offset + 1 };
    try {
      this.state.commit(apply(this.state, { events, reply: past.reply ?? reply }).changes, time);
    } catch (error) {
      // Events that no rule would make may fit no state. They are reported, and leave the state as it was.
      if (!mismatch) throw error;
    }
    const found = mismatch ?? skipped;
    if (!found) return undefined;
    const { task_id, request_id } = events.find((event) => event.task_id !== undefined) ?? {};
    const command = past.input?.command?.type;
    return { shard: this.#shard, command_offset: offset, at: time, command, task_id, request_id, ...found };
  }

  #derive({ input, bodyOmitted, events, reply }: PastDecision, contents: KnownContents): Derived {
    for (const { rules_version } of events) requireKnownVersion('An event', rules_version);
    if (!input) {
      const types = events.map(({ type }) => type);
      return { mismatch: mismatchOf(types, ['command.faulted'], 'events'), reply: {} };
    }
    const rules = bodyOmitted && input.command ? withRecordedOutcome(input.command, events) : this.#rules;
    const state = new StateWithContents(this.state, contents, events);
    const { decision } = propose(state, this.#tip, input, rules);
    if (state.lacking) return { reply: recordedReply(events), erased: true };
    const [recorded, derived] = [
      { events, reply },
      {
        events: bodyOmitted ? withRecordedQuote(decision.events, events) : decision.events,
        reply: reply && decision.reply,
      },
    ];
    const same = canonical(recorded) === canonical(derived);
    return { mismatch: same ? undefined : mismatchOf(recorded, derived), reply: decision.reply };
  }
}
