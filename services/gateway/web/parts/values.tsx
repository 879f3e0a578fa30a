// What agents wrote. It only ever becomes text nodes, and long things come a part at a time.
import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { visible } from '../words.ts';

const SHORT_CHARS = 1200;

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2);
}

/** Isolated, so that right-to-left text cannot reorder its neighbours. */
export function Text({ of, whole }: { of: string; whole?: boolean }): VNode {
  const [open, setOpen] = useState(false);
  if (whole || open || of.length <= SHORT_CHARS) return <bdi class="text">{visible(of)}</bdi>;
  return (
    <>
      <bdi class="text">{visible(of.slice(0, SHORT_CHARS))}…</bdi>{' '}
      <button type="button" class="link" onClick={() => setOpen(true)}>
        Show all {of.length.toLocaleString()} characters
      </button>
    </>
  );
}

export function Value({ of, whole }: { of: unknown; whole?: boolean }): VNode {
  // Quotes tell the text "500" from the number.
  const ambiguous = typeof of === 'string' && /^(\s*|true|false|null|-?[\d.]+)$/.test(of);
  const text = <Text of={ambiguous ? JSON.stringify(of) : textOf(of)} whole={whole} />;
  return typeof of === 'object' && of !== null ? <code class="block">{text}</code> : text;
}

interface SomeProps<T> {
  of: readonly T[];
  step: number;
  children(shown: T[]): ComponentChildren;
}

/** The first items of a list, and a button for more. */
export function Some<T>({ of, step, children }: SomeProps<T>): VNode {
  const [limit, setLimit] = useState(step);
  return (
    <>
      {children(of.slice(0, limit))}
      {of.length > limit && (
        <button type="button" class="button more" onClick={() => setLimit(limit * 2)}>
          Show more ({(of.length - limit).toLocaleString()} left)
        </button>
      )}
    </>
  );
}

interface FoldProps {
  summary: ComponentChildren;
  class?: string;
  children(): ComponentChildren;
}

/** Its content is built only while it is open. */
export function Fold({ summary, class: className = '', children }: FoldProps): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details class={`fold ${className}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children()}
    </details>
  );
}
