// Reads the vault for a process: calls that are made together share one read, and what was just used is kept a moment.
import { merged } from '../../core/engine/merged.ts';
import { opened, openedCheck, openedView, type Reading, type Readings } from '../../core/vault/open.ts';
import { openedJson, readyToOpen, type TextOf } from '../../core/vault/open-json.ts';
import { pointersOf } from '../../core/vault/pointers.ts';
import { whyUnread } from '../../core/vault/read.ts';
import type { VaultTables } from '../../core/vault/rows.ts';
import type { CheckResult } from '../../schemas/checks.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { Handoff } from '../../schemas/handoff.ts';
import type { AgentRecord } from '../../schemas/topics.ts';
import type { Runtime } from '../runtime.ts';
import type { Notices } from '../store/notices.ts';
import type { Vault } from './port.ts';
import { RecentContents } from './recent-contents.ts';
import { SharedReads } from './shared-reads.ts';

const CACHE_BYTES = 8 * 1024 * 1024;
/** How long a process that missed the news of an erasure can still show what it had just read. */
const CACHE_MS = 10_000;
/** After a failed read, the next ones fail at once for this long, so that a silent vault does not hold up deadlines. */
const PAUSE_MS = 1000;

export function noVault(): PassdownError {
  const message = 'This process has no vault. Set PASSDOWN_VAULT_URL and PASSDOWN_VAULT_KEY for every service';
  return new PassdownError('unavailable', message);
}

/** `lenient` is for lists, where one damaged value must not hide the others. It then reads `[damaged]`. */
export type Strictness = 'strict' | 'lenient';

export class Contents {
  readonly #vault: Vault | undefined;
  readonly #runtime: Runtime;
  readonly #cache = new RecentContents(CACHE_BYTES);
  readonly #reads = new SharedReads((pointers) => this.keeping(() => this.#get(pointers)));
  #failure: { error: unknown; until: number } | undefined;
  #erasures = 0;

  constructor(vault: Vault | undefined, runtime: Runtime, notices: Notices) {
    this.#vault = vault;
    this.#runtime = runtime;
    notices.on('erased', this.forget);
  }

  /** After an erasure. A read that is under way is not kept either. */
  readonly forget = (): void => {
    this.#erasures++;
    this.#cache.clear();
  };

  /** Keeps what `work` gives, unless something was erased meanwhile. */
  async keeping<Found extends Iterable<[string, Reading]>>(work: () => Promise<Found>): Promise<Found> {
    const before = this.#erasures;
    const until = this.#runtime.monotonic() + CACHE_MS;
    const readings = await work();
    if (before !== this.#erasures) return readings;
    const now = this.#runtime.monotonic();
    for (const [pointer, content] of readings)
      if (typeof content === 'object') this.#cache.set(pointer, content, now, until);
    return readings;
  }

  /** What the pointers in a value stand for. Rejects with `unavailable` while the vault is away. */
  async read(value: unknown, strictness: Strictness = 'strict'): Promise<Readings> {
    const readings = new Map<string, Reading>();
    // An embedded vault that was never written to has given out no pointer.
    if (this.#vault?.inUse === false) return readings;
    const now = this.#runtime.monotonic();
    const missing = pointersOf(value).filter((pointer) => {
      const kept = this.#cache.get(pointer, now);
      return !(kept && readings.set(pointer, kept));
    });
    if (missing.length === 0) return readings;
    const fetched = await this.#reads.read(missing);
    for (const pointer of missing) {
      const reading = fetched.get(pointer) ?? 'damaged';
      if (reading === 'damaged' && strictness === 'strict') throw whyUnread(reading);
      readings.set(pointer, reading);
    }
    return readings;
  }

  async open<T>(value: T, strictness?: Strictness): Promise<T> {
    const readings = await this.read(value, strictness);
    return readings.size === 0 ? value : opened(value, readings);
  }

  async view(view: Handoff, strictness?: Strictness): Promise<Handoff> {
    return openedView(view, await this.read(view, strictness));
  }

  /** `view`, as JSON. */
  async viewJson(view: Handoff, strictness?: Strictness): Promise<string> {
    if (this.#vault?.inUse === false) return JSON.stringify(view);
    const textOf = this.#atHand();
    const ready = readyToOpen(view, textOf);
    return (ready && openedJson(JSON.stringify(ready), textOf)) ?? JSON.stringify(await this.view(view, strictness));
  }

  /** `agentRecord` as JSON, if that needs no read. */
  agentJson(record: AgentRecord): string | undefined {
    // A check shows only an excerpt of each value, so one with pointers is left to `agentRecord`.
    const textOf = record.check ? () => undefined : this.#atHand();
    const handoff = record.handoff && readyToOpen(record.handoff, textOf);
    return record.handoff && !handoff ? undefined : openedJson(JSON.stringify(merged(record, { handoff })), textOf);
  }

  async check(check: CheckResult): Promise<CheckResult> {
    return openedCheck(check, await this.read(check));
  }

  /** A handoff whose contents are damaged becomes an error, so that the agent's other records still go out. */
  async agentRecord(record: AgentRecord): Promise<AgentRecord> {
    const { handoff, check, message } = record;
    try {
      return merged(record, {
        message: await this.open(message),
        handoff: handoff && (await this.view(handoff)),
        check: check && (await this.check(check)),
      });
    } catch (error) {
      if (!(error instanceof PassdownError) || error.retryable) throw error;
      const { event_id, in_reply_to, request_id } = record;
      return { type: 'command.refused', event_id, in_reply_to, request_id, error: error.toJSON() };
    }
  }

  /** The `content` row with this id, for a rule. `own` holds what the command has brought, or has met already. */
  async row(id: string, own?: ReadonlyMap<string, VaultTables['content'][number]>): Promise<VaultTables['content']> {
    const pointers = id.split(' ');
    const wanted = pointers.filter((pointer) => !own?.has(pointer));
    const found = await this.read(wanted, 'lenient').catch(() => undefined);
    return pointers.map((pointer) => own?.get(pointer) ?? found?.get(pointer) ?? 'unreachable');
  }

  #atHand(): TextOf {
    const now = this.#runtime.monotonic();
    return (pointer) => this.#cache.get(pointer, now)?.text;
  }

  async #get(pointers: string[]): Promise<Readings> {
    if (!this.#vault) throw noVault();
    if (this.#failure && this.#runtime.monotonic() < this.#failure.until) throw this.#failure.error;
    try {
      const readings = await this.#vault.get(pointers);
      return new Map(pointers.map((pointer, index) => [pointer, readings[index] ?? 'damaged']));
    } catch (error) {
      this.#failure = { error, until: this.#runtime.monotonic() + PAUSE_MS };
      throw error;
    }
  }
}
