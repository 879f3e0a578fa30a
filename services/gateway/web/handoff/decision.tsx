// The panel that holds what is asked, and either the form or why there is none.
import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { PassdownError } from '../../../../schemas/errors.ts';
import type { Review } from '../../../../schemas/inbox.ts';
import { useShell } from '../context.ts';
import { Notice } from '../parts/states.tsx';
import { Text } from '../parts/values.tsx';
import { ActionCard } from './action.tsx';
import { AnswerForm, type Send } from './form.tsx';
import { Ending, Proposal, Signoffs } from './verdicts.tsx';

interface Props {
  review: Review;
  reload(): void;
  onNext(): void;
}

/** `crypto.randomUUID` exists only on https and localhost. */
const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

function useSending({ review, reload }: Props): { send: Send; busy: boolean; error?: PassdownError } {
  const { api } = useShell();
  const [state, setState] = useState<{ busy: boolean; error?: PassdownError }>({ busy: false });
  // A second click, or a retry after an unknown outcome, repeats the key and so has no second effect.
  const attempt = useRef({ key: newKey(), flying: false });
  const send: Send = async (verb, body) => {
    if (attempt.current.flying) return false;
    attempt.current.flying = true;
    setState({ busy: true });
    const path = `handoffs/${review.handoff.request_id}/${verb}`;
    const error = await api.post(path, { ...body, receipt: review.receipt }, attempt.current.key).then(
      () => undefined,
      (refusal: PassdownError) => refusal,
    );
    attempt.current = { key: error?.retryable ? attempt.current.key : newKey(), flying: false };
    setState({ busy: false, error });
    reload();
    return !error;
  };
  return { send, ...state };
}

function Refusal({ error }: { error: PassdownError }): VNode {
  if (error.retryable) {
    return (
      <Notice tone="warn">No reply came, so your answer may not have arrived. It is safe to send it again.</Notice>
    );
  }
  const lost = error.code === 'already_settled';
  return (
    <Notice tone="bad">
      Your answer was not recorded. {lost ? 'The handoff had just ended.' : <Text of={error.message} />}
    </Notice>
  );
}

export function Decision(props: Props): VNode {
  const { review, onNext } = props;
  const { handoff, standing, receipt } = review;
  const { action, question, terminal, approvals_required: required = 1 } = handoff;
  const { kind, id: me } = useShell().user.actor;
  const { send, busy, error } = useSending(props);
  // The receipt of the view that was answered. Until another comes, the form stays shut.
  const [answered, setAnswered] = useState<string>();
  const [reopened, setReopened] = useState(false);
  const signed = required > 1 && standing.some(({ human }) => human === me);
  const open = receipt !== undefined && answered !== receipt && (!signed || reopened);
  const sendAndShut: Send = async (verb, body) => {
    const sent = await send(verb, body);
    if (sent) setAnswered(receipt);
    if (sent) setReopened(false);
    return sent;
  };
  const refusal = error && !(error.retryable && !open) && <Refusal error={error} />;
  const voices = (
    <>
      <Proposal handoff={handoff} />
      <Signoffs review={review} />
    </>
  );
  return (
    <section class="card padded decision" aria-label="Decision">
      <div class="spread">
        <h2 class="section">{open ? 'Your decision' : 'Decision'}</h2>
        {required > 1 && !terminal && (
          <span class="tag">
            Signed {standing.length} of {required}
          </span>
        )}
      </div>
      <p class="lead">
        <Text of={question?.text ?? (action ? 'May this action run?' : 'What should the agent be told?')} whole />
      </p>
      {open ? (
        <AnswerForm review={review} send={sendAndShut} busy={busy} refusal={refusal} voices={voices} />
      ) : (
        <>
          {refusal}
          {terminal && <Ending review={review} />}
          {!terminal && receipt && (
            <Notice tone="good">You have signed. {signed && `It needs ${required} people who agree.`}</Notice>
          )}
          {!terminal && !receipt && <Notice tone="plain">This is with {handoff.hops.at(-1)?.target} now.</Notice>}
          {action && <ActionCard action={action} review={review} />}
          {voices}
          {kind === 'human' && (
            <div class="buttons">
              <button type="button" class="button" onClick={onNext}>
                Next handoff <kbd aria-hidden="true">N</kbd>
              </button>
              {receipt && signed && (
                <button type="button" class="button quiet" onClick={() => (setReopened(true), setAnswered(undefined))}>
                  Change my answer
                </button>
              )}
            </div>
          )}
        </>
      )}
    </section>
  );
}
