// Opens a view as it is written out: a value is kept as JSON, so it can take its pointer's place in the text unparsed.
// This is a short cut for the usual case. It gives the same JSON value as `openedView`, or nothing.
import type { Handoff } from '../../schemas/handoff.ts';
import { withoutRouterSalt } from './open.ts';
import { POINTER_START } from './pointers.ts';

/** A value's JSON, if it is at hand. */
export type TextOf = (pointer: string) => string | undefined;

/** Undefined unless each pointer is a whole string whose value is at hand. */
export function openedJson(json: string, textOf: TextOf): string | undefined {
  let [opened, done] = ['', 0];
  for (let at; (at = json.indexOf(POINTER_START, done)) >= 0;) {
    const end = json.indexOf('"', at);
    const isWholeValue = json[at - 1] === '"' && json[at - 2] !== '\\' && json[end + 1] !== ':';
    const text = isWholeValue ? textOf(json.slice(at, end)) : undefined;
    if (text === undefined) return undefined;
    opened += json.slice(done, at - 1) + text;
    done = end + 1;
  }
  return opened + json.slice(done);
}

/** Does to a view what swapping its pointers does not. Undefined if a value that this needs is not at hand. */
export function readyToOpen(view: Handoff, textOf: TextOf): Handoff | undefined {
  // A brief view has no contexts.
  if (!view.pointers) return view;
  const links = new Set<string>();
  for (const link of view.pointers) {
    const text = link.startsWith(POINTER_START) ? textOf(link) : null;
    if (text === undefined) return undefined;
    for (const own of text === null ? [link] : (JSON.parse(text) as string[])) links.add(own);
  }
  return { ...view, pointers: [...links], hops: view.hops.map(withoutRouterSalt) };
}
