import { createHmac } from 'node:crypto';
import { addressOf } from '../../../core/vault/pointers.ts';

const rowOf = (pointer) => Object.values(addressOf(pointer)).join();
const keyedHash = (purpose, text) => createHmac('sha256', 'a key').update(`${purpose}\n${text}`).digest('hex');

/** The vault port in memory, with no encryption, attachment, delay or fault: `Process` adds the last two. */
export class MemoryVault {
  /** For the checks: every value that was ever stored, by pointer, and when each erased scope was emptied. */
  ever = new Map();
  emptiedAtMs = new Map();
  #now;
  #scopes = new Map();
  #logged = new Set();
  #progress = new Map();

  constructor(now) {
    this.#now = now;
  }

  /** For the checks: what it holds now, by pointer. */
  get held() {
    return new Map([...this.#scopes.values()].flatMap(({ contents }) => [...contents]));
  }

  #of({ scope, task_id, partition }) {
    if (!this.#scopes.has(scope))
      this.#scopes.set(scope, { place: { scope, task_id, partition }, subjects: [], contents: new Map() });
    return this.#scopes.get(scope);
  }

  #kept() {
    return [...this.#scopes.values()].filter(({ place }) => !this.emptiedAtMs.has(place.scope));
  }

  async keyedHash() {
    return keyedHash;
  }

  async put({ subjects, contents, ...place }) {
    for (const [pointer, content] of contents) this.ever.set(pointer, content);
    if (this.emptiedAtMs.has(place.scope)) return 'erased';
    const own = this.#of(place);
    own.writtenMs = this.#now();
    own.subjects = [...new Set([...own.subjects, ...subjects])];
    for (const [pointer, content] of contents) own.contents.set(pointer, { ...content, putMs: own.writtenMs });
    return 'written';
  }

  async get(pointers) {
    return pointers.map((pointer) => {
      const { scope } = addressOf(pointer);
      if (this.emptiedAtMs.has(scope)) return 'erased';
      return this.#scopes.get(scope)?.contents.has(pointer) ? this.ever.get(pointer) : 'damaged';
    });
  }

  async progress(partition) {
    return this.#progress.get(partition);
  }

  /** The first commit of `settle`. */
  async erase(places) {
    for (const place of places.filter(({ scope }) => !this.emptiedAtMs.has(scope))) {
      Object.assign(this.#of(place), { subjects: [], contents: new Map() });
      this.emptiedAtMs.set(place.scope, this.#now());
    }
  }

  /** The second. */
  async advance(partition, progress, logged) {
    for (const pointer of logged) this.#logged.add(rowOf(pointer));
    this.#progress.set(partition, progress);
  }

  async sweep(partition, beforeMs) {
    let count = 0;
    for (const { contents } of this.#kept().filter(({ place }) => place.partition === partition))
      for (const [pointer, { putMs }] of contents)
        if (putMs < beforeMs && !this.#logged.has(rowOf(pointer))) count += Number(contents.delete(pointer));
    return count;
  }

  async scope(scope) {
    if (!this.#scopes.has(scope)) return undefined;
    const { place, subjects, contents, writtenMs } = this.#scopes.get(scope);
    const erased = this.emptiedAtMs.has(scope);
    return { ...place, subjects, writtenMs, erased, values: contents.size, attachments: 0 };
  }

  async scopesAbout(digest) {
    return this.#kept().flatMap(({ place, subjects }) => (subjects.includes(digest) ? place : []));
  }

  async scopesIdle(partition, { beforeMs, after = '', limit }) {
    return this.#kept()
      .flatMap(({ place, writtenMs }) => (place.partition === partition && writtenMs < beforeMs ? place : []))
      .filter(({ scope }) => scope > after)
      .sort((a, b) => (a.scope < b.scope ? -1 : 1))
      .slice(0, limit);
  }
}
