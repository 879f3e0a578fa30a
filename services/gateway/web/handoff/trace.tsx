import type { VNode } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import type { TraceStep } from '../../../../schemas/bodies.ts';
import type { Handoff } from '../../../../schemas/handoff.ts';
import { useKeys } from '../hooks.ts';
import { Icon } from '../parts/icon.tsx';
import { Fold, Some, Text, Value } from '../parts/values.tsx';
import { counted, sentence, visible } from '../words.ts';

interface Entry {
  number: number;
  agent: string;
  step: TraceStep;
  /** In lower case, for the search. */
  text: string;
}

const flat = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

function entriesOf({ hops, answer_context, answered_by }: Handoff): Entry[] {
  return [...hops, { source_agent: answered_by?.id ?? '', context: answer_context }]
    .flatMap(({ source_agent: agent, context }) => (context?.trace ?? []).map((step) => ({ agent, step })))
    .map(({ agent, step }, index) => {
      const text = [agent, ...Object.values(step)].map(flat).join(' ').toLowerCase();
      return { number: index + 1, agent, step, text };
    });
}

function Step({ entry: { number, agent, step } }: { entry: Entry }): VNode {
  const { name, kind, error, output, input } = step;
  const summary = (
    <>
      <span class="number">{number}</span>
      <bdi class="name">{visible(name ?? kind)}</bdi>
      {error !== undefined && <span class="tag bad">Error</span>}
      <bdi class="glimpse">{visible(flat(error ?? output ?? input).slice(0, 160))}</bdi>
    </>
  );
  return (
    <Fold class="step" summary={summary}>
      {() => (
        <dl class="pairs">
          {Object.entries({ agent, ...step }).map(([field, value]) => (
            <div key={field}>
              <dt>{sentence(field)}</dt>
              <dd>{field === 'error' ? <Text of={flat(value)} /> : <Value of={value} />}</dd>
            </div>
          ))}
        </dl>
      )}
    </Fold>
  );
}

/** Every step of every hop. The search covers all of them, and only a few are in the page at a time. */
export function Trace({ handoff }: { handoff: Handoff }): VNode | null {
  const entries = useMemo(() => entriesOf(handoff), [handoff]);
  const [query, setQuery] = useState('');
  const search = useRef<HTMLInputElement>(null);
  useKeys({ '/': () => search.current?.focus() });
  const found = useMemo(() => {
    const words = query.toLowerCase().split(/\s+/);
    return entries.filter(({ text }) => words.every((word) => text.includes(word)));
  }, [entries, query]);
  if (entries.length === 0) return null;
  return (
    <section class="card padded trace">
      <div class="spread">
        <h2 class="section">Trace</h2>
        <span class="hint" role="status">
          {query && `${found.length.toLocaleString()} of `}
          {counted(entries.length, 'step')}
        </span>
      </div>
      <label class="search">
        <Icon name="search" />
        <input
          ref={search}
          type="search"
          aria-label="Search the trace"
          placeholder="Search every step"
          value={query}
          onInput={(event) => setQuery(event.currentTarget.value)}
        />
      </label>
      <Some key={query} of={found} step={25}>
        {(shown) => (
          <div>
            {shown.map((entry) => (
              <Step key={entry.number} entry={entry} />
            ))}
          </div>
        )}
      </Some>
    </section>
  );
}
