import { isPointer } from '../../core/screen/pointer.ts';
import { PassdownError } from '../../schemas/errors.ts';

/** Gets what follows `://`, as another party wrote it. Treat it as you would any input. */
export type Resolver = (id: string, pointer: string) => unknown;

function split(pointer: string): [scheme: string, id: string] {
  const at = pointer.indexOf('://');
  return [pointer.slice(0, at).toLowerCase(), pointer.slice(at + 3)];
}

/** Turns pointers into data, in this process and through your own resolvers alone. It fetches nothing by itself. */
export class Pointers {
  readonly #resolvers = new Map<string, Resolver>();

  /** `scheme` is the `txn` of `txn://4471`. */
  register(scheme: string, resolver: Resolver): this {
    if (!isPointer(`${scheme}://x`) || scheme.includes(':')) throw new TypeError('A scheme is a name such as "txn"');
    this.#resolvers.set(scheme.toLowerCase(), resolver);
    return this;
  }

  async resolve(pointer: string): Promise<unknown> {
    if (!isPointer(pointer)) throw new PassdownError('invalid_request', 'This is not a pointer such as txn://4471');
    const [scheme, id] = split(pointer);
    const resolver = this.#resolvers.get(scheme);
    if (!resolver) throw new PassdownError('not_found', `No resolver is registered for ${scheme}://`);
    return resolver(id, pointer);
  }

  /** A copy of a JSON value with each pointer of a registered scheme resolved, once and in order. Others stay. */
  async resolveAll(value: unknown): Promise<unknown> {
    const known = new Map<string, unknown>();
    const visit = async (part: unknown): Promise<unknown> => {
      if (typeof part === 'string' && isPointer(part) && this.#resolvers.has(split(part)[0])) {
        if (!known.has(part)) known.set(part, await this.resolve(part));
        return known.get(part);
      }
      if (typeof part !== 'object' || part === null) return part;
      const members: [string, unknown][] = [];
      for (const [key, member] of Object.entries(part)) members.push([key, await visit(member)]);
      return Array.isArray(part) ? members.map(([, member]) => member) : Object.fromEntries(members);
    };
    return visit(value);
  }
}
