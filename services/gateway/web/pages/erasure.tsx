// Erasure and legal holds. Auditors see the holds, and admins change them and erase.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CustodyRequest, ErasureReceipt, Holds, HoldState } from '../../../../schemas/vault.ts';
import { useShell } from '../context.ts';
import { useData, useTitle } from '../hooks.ts';
import { Link } from '../parts/link.tsx';
import { ReasonForm } from '../parts/reason-form.tsx';
import { Notice, Pending } from '../parts/states.tsx';
import { Some, Text } from '../parts/values.tsx';
import { moment } from '../words.ts';

type Target = Pick<CustodyRequest, 'task_id' | 'subject'>;
type Erased = { target: Target; receipt: ErasureReceipt };
type Held = { target: Target; tasks: HoldState['tasks'] };

const NO_NAMES = 'The reason stays in the ledger for ever, so name no person in it.';

const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

function Named({ task_id, subject }: Target): VNode {
  return (
    <>
      {subject === undefined ? 'task' : 'subject'}{' '}
      <strong>
        <Text of={subject ?? task_id ?? ''} whole />
      </strong>
    </>
  );
}

function Receipt({ target, receipt: { at, reason, erased, remains } }: Erased): VNode {
  return (
    <section class="card padded receipt" aria-label="Receipt">
      <h2 class="section">Receipt</h2>
      <Notice tone={erased.length > 0 ? 'good' : 'warn'} reveal>
        {erased.length > 0 ? 'Erased the contents of' : 'Nothing was erased. The vault holds nothing under'}{' '}
        <Named {...target} />, {moment(at)}.
      </Notice>
      <Some of={erased} step={50}>
        {(shown) => (
          <ul>
            {shown.map(({ task_id, values, attachments, other_subjects = 0 }, index) => (
              <li key={index}>
                Task{' '}
                <Link to={`story?task=${encodeURIComponent(task_id)}`}>
                  <Text of={task_id} />
                </Link>
                : {counted(values, 'value')} and {counted(attachments, 'file')}
                {other_subjects > 0 && `. It was also about ${counted(other_subjects, 'other subject')}`}
              </li>
            ))}
          </ul>
        )}
      </Some>
      {reason && (
        <p>
          Reason: <Text of={reason} whole />
        </p>
      )}
      <h3 class="section">What remains elsewhere</h3>
      <ul>
        {remains.map((line) => (
          <li key={line}>
            <Text of={line} whole />
          </li>
        ))}
      </ul>
    </section>
  );
}

/** A hold may come before its tasks, so a misspelt name shows only here. */
function Covered({ target, tasks }: Held): VNode | null {
  if (tasks === undefined) return null;
  if (tasks > 0) return <Notice tone="good">Placed a hold that covers {counted(tasks, 'task')} so far.</Notice>;
  return (
    <Notice tone="warn" reveal>
      Placed a hold, but the vault holds nothing under <Named {...target} /> so far. If it should, check the spelling.
    </Notice>
  );
}

interface FormProps {
  target: Target;
  reload(): void;
  onClose(): void;
}

function ConfirmErasure({ target, onErased, ...form }: FormProps & { onErased(erased: Erased): void }): VNode {
  const [sure, setSure] = useState(false);
  return (
    <ReasonForm
      deed="Erase for good"
      danger
      path="erasures"
      body={sure ? target : undefined}
      refused="The erasure was refused."
      onAnswer={(receipt) => onErased({ target, receipt: receipt as ErasureReceipt })}
      {...form}
    >
      <Notice tone="warn">
        <strong>This cannot be undone.</strong> It erases the texts and files of{' '}
        {target.subject !== undefined && 'every task about '}
        <Named {...target} />.
      </Notice>
      <label class="check">
        <input type="checkbox" checked={sure} onChange={() => setSure(!sure)} />I understand that they cannot be brought
        back
      </label>
      <p class="hint">{NO_NAMES}</p>
    </ReasonForm>
  );
}

/** A subject is personal data, so it is kept out of the address and the drafts. */
function Request({ task, reload }: { task: string | null; reload(): void }): VNode {
  const [field, setField] = useState<keyof Target>(task === null ? 'subject' : 'task_id');
  const [name, setName] = useState(task ?? '');
  const [doing, setDoing] = useState<'erase' | 'hold'>();
  const [erased, setErased] = useState<Erased>();
  const [held, setHeld] = useState<Held>();
  const form = { target: { [field]: name }, reload, onClose: () => setDoing(undefined) };
  const begin = (deed: typeof doing) => (): void => (setErased(undefined), setHeld(undefined), setDoing(deed));
  return (
    <>
      <section class="card padded custody" aria-label="Erase or hold">
        <div class="target">
          <label class="field">
            By
            <select
              value={field}
              disabled={!!doing}
              onChange={(event) => setField(event.currentTarget.value as keyof Target)}
            >
              <option value="subject">Subject</option>
              <option value="task_id">Task</option>
            </select>
          </label>
          <label class="field">
            {field === 'subject' ? 'The subject, as agents name them' : 'The task’s id'}
            <input
              type="text"
              autocomplete="off"
              maxLength={256}
              placeholder={field === 'subject' ? 'customer://77' : 'aml-4471'}
              value={name}
              disabled={!!doing}
              onInput={(event) => setName(event.currentTarget.value)}
            />
          </label>
        </div>
        {doing === 'erase' && <ConfirmErasure {...form} onErased={setErased} />}
        {doing === 'hold' && (
          <ReasonForm
            deed="Place the hold"
            path="holds"
            body={form.target}
            reload={reload}
            onAnswer={(state) => setHeld({ target: form.target, tasks: (state as HoldState).tasks })}
            onClose={form.onClose}
          >
            <p class="hint">
              Nothing of <Named {...form.target} /> is erased until the hold is released. {NO_NAMES}
            </p>
          </ReasonForm>
        )}
        {held && <Covered {...held} />}
        {!doing && (
          <div class="buttons">
            <button type="button" class="button" disabled={!name.trim()} onClick={begin('erase')}>
              Erase…
            </button>
            <button type="button" class="button" disabled={!name.trim()} onClick={begin('hold')}>
              Hold…
            </button>
          </div>
        )}
      </section>
      {erased && <Receipt {...erased} />}
    </>
  );
}

function Hold({ hold, reload }: { hold: Holds['holds'][number]; reload(): void }): VNode {
  const { task_id, subject, by, at, reason } = hold;
  const admin = useShell().user.actor.kind === 'admin';
  const [open, setOpen] = useState(false);
  return (
    <li class="party">
      <div class="spread">
        <div>
          <p>
            On <Named {...{ task_id, subject }} />
          </p>
          <p class="hint">
            Placed by {by}, {moment(at)}
            {reason && (
              <>
                : <Text of={reason} />
              </>
            )}
          </p>
        </div>
        {admin && !open && (
          <button
            type="button"
            class="button"
            aria-label={`Release ${subject ?? task_id}…`}
            onClick={() => setOpen(true)}
          >
            Release…
          </button>
        )}
      </div>
      {open && (
        <ReasonForm
          deed="Release the hold"
          path="holds/release"
          body={{ task_id, subject }}
          reload={reload}
          onClose={() => setOpen(false)}
        >
          <p class="hint">What is past its retention will then be erased by itself. {NO_NAMES}</p>
        </ReasonForm>
      )}
    </li>
  );
}

export function ErasurePage({ query }: { query: URLSearchParams }): VNode {
  useTitle('Erasure and holds');
  const admin = useShell().user.actor.kind === 'admin';
  const { data, error, reload } = useData<Holds>('holds', { only: 'no handoff' });
  return (
    <div class="page narrow">
      <div class="page-head">
        <h1>Erasure and holds</h1>
        <p class="muted">
          An admin can erase the contents of a task, or of every task about a subject. The ledger still verifies
          afterwards. A hold blocks erasure and retention.
        </p>
      </div>
      {admin && <Request key={query.get('task')} task={query.get('task')} reload={reload} />}
      {data ? (
        <section aria-label="Holds">
          <h2 class="section">{data.more ? 'The newest holds' : 'Holds'}</h2>
          <Some of={data.holds} step={50}>
            {(shown) => (
              <ul class="card rows">
                {shown.map((hold) => (
                  <Hold key={`${hold.task_id}/${hold.subject}`} hold={hold} reload={reload} />
                ))}
                {shown.length === 0 && <li class="party muted">Nothing is under a hold</li>}
              </ul>
            )}
          </Some>
        </section>
      ) : (
        <Pending error={error} />
      )}
    </div>
  );
}
