// The work streams that are open at this gateway. A balancer may send a worker's calls to another, which passes them on.
import type { Writable } from 'node:stream';
import { LRUCache } from 'lru-cache';
import { upgradeRequired } from '../../core/engine/versions.ts';
import { NAMED_WORKER_VERSION } from '../../core/intake/waiting-worker.ts';
import { requireNotSuspended } from '../../core/policy/in-force.ts';
import type { Actor } from '../../schemas/primitives.ts';
import type { WaitingOnStream } from '../../schemas/workers.ts';
import type { Claimer } from './claims.ts';
import type { HandoffService, OnGone } from './handoff-service.ts';
import { WorkStream, type StreamTerms } from './work-stream.ts';

const SUBJECT = 'waiting';
/** A stream that has ended can still be told which of its grants arrived. */
const REMEMBERED_STREAMS = 200;

export class WorkStreams {
  readonly #handoffService: HandoffService;
  readonly #claimer: Claimer;
  /** By agent and id. */
  readonly #open = new Map<string, WorkStream>();
  readonly #ended = new LRUCache<string, WorkStream>({ max: REMEMBERED_STREAMS });

  constructor(handoffService: HandoffService, claimer: Claimer) {
    this.#handoffService = handoffService;
    this.#claimer = claimer;
    handoffService.bus.notices.on(SUBJECT, (text) => {
      const [agent, waiting] = JSON.parse(text.slice(SUBJECT.length + 1)) as [string, WaitingOnStream];
      this.#find(agent, waiting)?.hear(waiting);
    });
  }

  /** Rejects with the refusal, if this agent can have no stream now. */
  async requireAllowed(actor: Actor): Promise<void> {
    requireNotSuspended(await this.#handoffService.policy(), actor);
    // Until then another gateway may be of the first release, and would not pass the worker's places on.
    if (!(await this.#handoffService.bus.inForce.hasRules(NAMED_WORKER_VERSION)))
      throw upgradeRequired(NAMED_WORKER_VERSION, 1);
  }

  async serve(terms: StreamTerms, out: Writable, onGone: OnGone): Promise<void> {
    const stream = new WorkStream(this.#handoffService, this.#claimer, terms, out);
    const key = `${terms.actor.id}/${stream.id}`;
    this.#open.set(key, stream);
    const stop = onGone(stream.end);
    await stream.run();
    stop();
    this.#open.delete(key);
    if (stream.hasUnconfirmed) this.#ended.set(key, stream);
  }

  hear({ id: agent }: Actor, waiting: WaitingOnStream): void {
    const stream = this.#find(agent, waiting);
    if (stream) stream.hear(waiting);
    else this.#handoffService.bus.notices.announce(`${SUBJECT}/${JSON.stringify([agent, waiting])}`);
  }

  #find(agent: string, { id }: WaitingOnStream): WorkStream | undefined {
    return this.#open.get(`${agent}/${id}`) ?? this.#ended.get(`${agent}/${id}`);
  }
}
