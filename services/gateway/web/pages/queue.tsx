import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { QueuePage as Page } from '../../../../schemas/inbox.ts';
import { useShell } from '../context.ts';
import { useData, useKeys, useTitle } from '../hooks.ts';
import { Icon } from '../parts/icon.tsx';
import { Link } from '../parts/link.tsx';
import { Rows } from '../parts/rows.tsx';
import { Blank, Pending } from '../parts/states.tsx';
import { REASONS } from '../words.ts';

const FILTERS = ['q', 'kind', 'reason', 'agent'];

/** The query with these changes. An empty value drops its name. */
function changed(query: URLSearchParams, changes: Record<string, string>): string {
  const entries = [...FILTERS, 'after', 'view'].map((name) => [name, changes[name] ?? query.get(name) ?? '']);
  const text = new URLSearchParams(entries.filter(([, value]) => value)).toString();
  return text && `?${text}`;
}

function moveFocus(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>('a.row')];
  rows[Math.max(0, rows.indexOf(document.activeElement as HTMLElement) + by)]?.focus();
}

interface FilterProps {
  query: URLSearchParams;
  agents: string[];
  onChange(name: string, value: string): void;
}

function Filters({ query, agents, onChange }: FilterProps): VNode {
  const search = useRef<HTMLInputElement>(null);
  const timer = useRef<number | undefined>(undefined);
  useKeys({ '/': () => search.current?.focus() });
  // Browsers limit how often a page may change its address.
  const onType = (): void => {
    clearTimeout(timer.current);
    timer.current = setTimeout(() => search.current && onChange('q', search.current.value), 150);
  };
  const select = (name: string, any: string, options: string[][]): VNode => (
    <select
      aria-label={name}
      value={query.get(name) ?? ''}
      onChange={(event) => onChange(name, event.currentTarget.value)}
    >
      <option value="">{any}</option>
      {options.map(([value, label = value]) => (
        <option key={value} value={value}>
          {label}
        </option>
      ))}
    </select>
  );
  const kinds = Object.entries({ action: 'Actions', question: 'Questions' });
  const reasons = Object.entries(REASONS).map(([value, { label }]) => [value, label]);
  const names = agents.map((agent) => [agent]);
  return (
    <div class="filters" role="search">
      <label class="search">
        <Icon name="search" />
        <input
          ref={search}
          type="search"
          aria-label="Search"
          placeholder="Search titles and tasks"
          maxLength={256}
          defaultValue={query.get('q') ?? ''}
          onInput={onType}
        />
      </label>
      {select('kind', 'Any kind', kinds)}
      {select('reason', 'Any reason', reasons)}
      {select('agent', 'Any agent', names)}
    </div>
  );
}

function Empty({ page, ended, narrowed }: { page: Page; ended: boolean; narrowed: boolean }): VNode {
  if (page.next) return <Blank icon="search" title="Nothing so far" text="There is more to look through." />;
  if (narrowed) return <Blank icon="search" title="Nothing matches" text="Try other words, or fewer filters." />;
  if (ended)
    return <Blank icon="clock" title="Nothing has ended yet" text="Answered and expired handoffs are kept here." />;
  return <Blank icon="check" title="Nothing is waiting" text="New handoffs appear here as they arrive." />;
}

export function QueuePage({ ended, query }: { ended: boolean; query: URLSearchParams }): VNode {
  const { user, go } = useShell();
  const here = ended ? 'ended' : '';
  const { data, error } = useData<Page>(`queue${changed(query, { view: here })}`);
  const deciding = user.actor.kind === 'human';
  const title = ended ? 'Ended' : deciding ? 'Inbox' : 'Open handoffs';
  const count = data?.waiting && `${data.waiting.count.toLocaleString()}${data.waiting.more ? '+' : ''}`;
  useTitle(data?.waiting?.count ? `(${count}) ${title}` : title);
  useKeys({ j: () => moveFocus(1), k: () => moveFocus(-1) });
  const order = deciding ? 'waiting for you, nearest deadline first' : 'open, oldest first';
  const filter = (name: string, value: string): void =>
    go(here + changed(new URLSearchParams(location.search), { [name]: value, after: '' }), 'replace');
  return (
    <div class="page">
      <div class="page-head">
        <h1>{title}</h1>
        <p class="muted" role="status">
          {ended ? 'Newest request first' : count && `${count} ${order}`}
        </p>
      </div>
      <Filters query={query} agents={data?.agents ?? []} onChange={filter} />
      {!data && <Pending error={error} />}
      {data?.rows.length === 0 && <Empty page={data} ended={ended} narrowed={query.size > 0} />}
      {data && data.rows.length > 0 && <Rows rows={data.rows} />}
      <div class="pager">
        {query.has('after') && (
          <Link to={here + changed(query, { after: '' })} class="button">
            First page
          </Link>
        )}
        {data?.next && (
          <Link to={here + changed(query, { after: data.next })} class="button">
            Next page
          </Link>
        )}
      </div>
    </div>
  );
}
