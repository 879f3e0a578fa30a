// Intake's part of the vault: it swaps a command's free values for pointers, and keeps the values for the vault.
import { PassdownError } from '../../schemas/errors.ts';
import type { Principal } from '../../schemas/primitives.ts';
import { canonical, sha256 } from '../engine/canonical.ts';
import { refusal } from '../intake/faults.ts';
import type { FreeValue, SplitBody } from './fields.ts';
import { pointersIn, pointerTo, ROW_LENGTH, SMALL_BYTES, type Content } from './pointers.ts';

/** A list or an object counts once, whatever it holds. */
export const MAX_SEALED_VALUES = 1000;
/** Whoever wants one value of a row reads all of it, as a list does for a title. */
const SHARED_ROW_BYTES = 8 * 1024;

/** What intake is given to seal with. */
export interface Sealing {
  scope: string;
  /** The same for the same text in this scope, and not to be guessed without the vault's key. */
  saltOf(text: string): string;
}

export interface SealedBody<Body> {
  logged: Body;
  /** If the body has a context: the salt of its hash, and the pointer to that. */
  salt?: { text: string; pointer: string };
}

interface Salted {
  content: Content;
  bytes: number;
  shares: boolean;
}

function pathToPointer(value: unknown): PropertyKey[] | undefined {
  if (typeof value === 'string') return pointersIn(value).length > 0 ? [] : undefined;
  if (typeof value !== 'object' || value === null) return undefined;
  for (const [key, item] of Object.entries(value)) {
    const rest = pathToPointer(key) ?? pathToPointer(item);
    if (rest) return [Array.isArray(value) ? Number(key) : key, ...rest];
  }
  return undefined;
}

/** Only intake may make a pointer: one that a caller sent would be opened for them. `text` is JSON from within `body`. */
export function refusePointers(text: string, body: object): void {
  if (pointersIn(text).length === 0) return;
  const message = 'holds a pointer into the vault (sealed:…); send the value';
  throw refusal({ path: pathToPointer(body) ?? [], message });
}

const saltsOf = (contents: Content[]): string => contents.map(({ salt }) => salt).join('');

/** The values that one command puts in the vault. */
export class SealedValues {
  readonly contents = new Map<string, Content>();
  /** About how much longer the body's values are than their pointers. */
  extraBytes = 0;
  readonly #sealing: Sealing;
  readonly #body: object;
  readonly #texts = new Map<unknown, string>();

  /** `body` is what the caller sent, in which a refusal names its field. */
  constructor(sealing: Sealing, body: object) {
    this.#sealing = sealing;
    this.#body = body;
  }

  /** A value's canonical JSON. It is made only once. */
  readonly textOf = (value: unknown): string => {
    let text = this.#texts.get(value);
    if (text === undefined) this.#texts.set(value, (text = canonical(value)));
    return text;
  };

  /** Into a row of its own. */
  seal(value: unknown): string {
    return this.#pointerTo(this.#contentOf(canonical(value)));
  }

  /**
   * The body's small values share one row, which costs the vault one cipher and one mark. All here follows from the
   * body and its sender, so a repeat gets the same pointers. They are written into `kept`.
   */
  sealBody<Body extends { context?: object }>({ kept, free }: SplitBody<Body>, sender: Principal): SealedBody<Body> {
    const values = this.#salted(free);
    refusePointers(JSON.stringify(kept), this.#body);
    const salt = kept.context && this.#contextSalt(values, sender);
    const shared = [...values.filter(({ shares }) => shares).map(({ content }) => content), ...(salt ? [salt] : [])];
    const row = shared.length > 1 ? sha256(saltsOf(shared)).slice(0, ROW_LENGTH) : undefined;
    free.forEach(({ holder, key }, index) => {
      const { content, bytes, shares } = values[index] as Salted;
      const pointer = (holder[key] = this.#pointerTo(content, shares ? row : undefined, bytes));
      this.extraBytes += bytes - pointer.length - 2;
    });
    return { logged: kept, salt: salt && { text: salt.text.slice(1, -1), pointer: this.#pointerTo(salt, row) } };
  }

  /** Without the sender in it, another agent could send a guess of the context, and compare the two hashes. */
  #contextSalt(values: Salted[], { kind, id }: Principal): Content {
    const salts = saltsOf(values.map(({ content }) => content));
    return this.#contentOf(`"${this.#sealing.saltOf(`context ${kind}:${id} ${salts}`)}"`);
  }

  #salted(free: FreeValue[]): Salted[] {
    let room = SHARED_ROW_BYTES;
    return free.map(({ value, fieldClass }) => {
      const text = fieldClass === 'ordered' ? JSON.stringify(value) : this.textOf(value);
      if (this.#texts.size > MAX_SEALED_VALUES) {
        const message = `A command may hold ${MAX_SEALED_VALUES} separate texts; put many arguments in one list or object`;
        throw new PassdownError('too_large', message, { path: 'action.args' });
      }
      const bytes = Buffer.byteLength(text);
      const shares = (fieldClass === 'sealed' || fieldClass === 'ordered') && bytes <= Math.min(room, SMALL_BYTES);
      if (shares) room -= bytes;
      return { content: this.#contentOf(text), bytes, shares };
    });
  }

  #contentOf(text: string): Content {
    refusePointers(text, this.#body);
    return { salt: this.#sealing.saltOf(text), text };
  }

  #pointerTo(content: Content, sharedRow?: string, bytes?: number): string {
    const pointer = pointerTo(this.#sealing.scope, content, sharedRow, bytes);
    this.contents.set(pointer, content);
    return pointer;
  }
}
