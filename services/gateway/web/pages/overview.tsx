import type { VNode } from 'preact';
import type { Overview, Tally } from '../../../../schemas/inbox.ts';
import type { HandoffReason } from '../../../../schemas/primitives.ts';
import { TERMINAL_STATUSES } from '../../../../schemas/statuses.ts';
import { useData, useTitle } from '../hooks.ts';
import { Link } from '../parts/link.tsx';
import { Rows } from '../parts/rows.tsx';
import { Notice, Pending } from '../parts/states.tsx';
import { counted, REASONS, sentence, span } from '../words.ts';

const PERIODS = { '1': '24 hours', '7': '7 days', '30': '30 days' };

const time = (ms: number | null): string => (ms === null ? '–' : span(ms));

function Figure({ label, value, note }: { label: string; value: string; note: string }): VNode {
  return (
    <div class="card figure">
      <dt>{label}</dt>
      <dd class="big">{value}</dd>
      <dd class="hint">{note}</dd>
    </div>
  );
}

function Outcomes({ by, tallies, label }: { by: string; tallies: Tally[]; label(name: string): string }): VNode {
  const columns = ['approved', 'rejected', ...TERMINAL_STATUSES, 'open'].filter((status) =>
    tallies.some(({ outcomes }) => outcomes[status]),
  );
  const most = tallies[0]?.total ?? 1;
  return (
    <section>
      <h2 class="section">Outcomes by {by}</h2>
      <div class="card table" tabIndex={0} role="group" aria-label={`Outcomes by ${by}`}>
        <table>
          <thead>
            <tr>
              <th>{sentence(by)}</th>
              <th class="share">Handoffs</th>
              {columns.map((status) => (
                <th key={status}>
                  <i class={`swatch ${status}`} />
                  {status === 'completed' ? 'Answered' : sentence(status)}
                </th>
              ))}
              <th>Median answer</th>
            </tr>
          </thead>
          <tbody>
            {tallies.map(({ name, total, outcomes, median_answer_ms }) => (
              <tr key={name}>
                <th scope="row">{label(name)}</th>
                <td class="share">
                  <span class="stack">
                    {columns.map((status) => (
                      <i key={status} class={status} style={{ width: `${(80 * (outcomes[status] ?? 0)) / most}%` }} />
                    ))}
                    <span>{total.toLocaleString()}</span>
                  </span>
                </td>
                {columns.map((status) => (
                  <td key={status}>{outcomes[status]?.toLocaleString() ?? '–'}</td>
                ))}
                <td>{time(median_answer_ms)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}

function Report({ overview: { open, answers, by_reason, by_agent, limited_to } }: { overview: Overview }): VNode {
  return (
    <>
      {limited_to && (
        <Notice tone="plain">Counting stops at {counted(limited_to, 'handoff')}. The ledger has all.</Notice>
      )}
      <dl class="figures">
        <Figure
          label="Open now"
          value={open.count.toLocaleString()}
          note={`${open.with_people.toLocaleString()} with people`}
        />
        <Figure label="Overdue" value={open.overdue.toLocaleString()} note="open, past a step’s deadline" />
        <Figure
          label="Median time to answer"
          value={time(answers.median_ms)}
          note={`over ${counted(answers.count, 'answer')}`}
        />
        <Figure label="90th percentile" value={time(answers.p90_ms)} note="from request to answer" />
      </dl>
      {open.overdue > 0 && (
        <section>
          <h2 class="section">Overdue, oldest first</h2>
          <Rows rows={open.most_overdue} />
        </section>
      )}
      {by_reason.length === 0 ? (
        <p class="muted">No handoff was requested in this period.</p>
      ) : (
        <>
          <Outcomes by="reason" tallies={by_reason} label={(name) => REASONS[name as HandoffReason].label} />
          <Outcomes by="agent" tallies={by_agent} label={(name) => name} />
        </>
      )}
    </>
  );
}

export function OverviewPage({ query }: { query: URLSearchParams }): VNode {
  useTitle('Overview');
  const days = Object.keys(PERIODS).find((key) => key === query.get('days')) ?? '7';
  const { data, error } = useData<Overview>(`overview?days=${days}`, { paceMs: 5000 });
  return (
    <div class="page">
      <div class="page-head spread">
        <h1>Overview</h1>
        <nav class="segments" aria-label="Period">
          {Object.entries(PERIODS).map(([key, label]) => (
            <Link key={key} to={`overview?days=${key}`} current={key === days}>
              {label}
            </Link>
          ))}
        </nav>
      </div>
      {data ? <Report overview={data} /> : <Pending error={error} />}
    </div>
  );
}
