// The tenth promise. `evidence.vault` is undefined in a seed that has none.
import { subjectOf } from '../clients/connections.ts';
import { ENDINGS, ensure } from '../evidence.ts';

/** A process may go by the policy that it read a second ago. */
const POLICY_LAG_MS = 1000;
/** How long another gateway may show what it had read before an erasure. */
const CACHE_MS = 10_000;
const POINTERS = /sealed:[0-9a-f]{24}:[0-9a-f]{64}(:[0-9a-f]{16})?/g;

const scopeIn = (pointer) => pointer.split(':')[1];
const ofType = (events, wanted) => events.filter(({ type }) => type === wanted);
const erasedScopes = ({ events }) => new Set(ofType(events, 'task.erased').map(({ data }) => data.scope));

/** Listed here again, so that a field which the product classes wrongly shows. */
const freeTextsOf = ({ title, context, question, rationale, note, text, error, action, args, subjects = [] }) =>
  [title, context?.summary, question?.text, rationale, note, text, error?.message, ...subjects]
    .concat(Object.values({ ...action?.args, ...args }))
    .filter((value) => typeof value === 'string');

/** The handoffs that were accepted with their contents sealed. */
function sealedHandoffs({ decisions }) {
  return decisions.flatMap(({ command: { sealed, request_id, task_id, body }, events }) =>
    sealed && ofType(events, 'handoff.accepted').length > 0 ? { ...sealed, request_id, task_id, body } : [],
  );
}

const covers = ({ task_id, subject }, handoff) =>
  task_id === handoff.task_id || (subject !== undefined && handoff.body.subjects?.includes(subject));

/** A router's first file replaces what an admin applied before it, as docs/policy.md says. That can turn the vault off. */
function firstFileTurnedItOff([{ decisions }]) {
  const applied = decisions.filter(({ events }) => ofType(events, 'policy.changed').length > 0);
  return applied.some(({ command: { body } }, index) => index > 0 && body.at_start && !body.policy.vault);
}

export function noFreeContentIsKept({ vault, observed, storeStaleFromMs, partitions }) {
  // A store that goes back can show a gateway the policy from before the vault.
  if (!vault || (vault.onFromMs > 0 && storeStaleFromMs < Infinity) || firstFileTurnedItOff(partitions)) return;
  const sent = [...observed.commands, ...observed.records];
  const early = sent.filter(({ firstSentMs }) => firstSentMs <= vault.onFromMs + POLICY_LAG_MS);
  const excused = new Set(early.flatMap(({ body }) => freeTextsOf(body)));
  const texts = [...sent.flatMap(({ body }) => freeTextsOf(body)), ...observed.custody.flatMap((c) => c.subject ?? [])];
  for (const text of new Set(texts.filter((text) => !excused.has(text)))) {
    const pattern = new RegExp(`(?<!\\w)${text.replace(/\W/g, '\\$&')}(?!\\w)`);
    for (const [place, kept] of Object.entries(vault.permanent))
      ensure(!pattern.test(kept), `"${text}" is in ${place}`);
  }
}

export function noClientSeesAPointer({ vault, observed, outboxRecords }) {
  if (!vault) return;
  const shown = { 'A read': observed.reads, 'An agent’s record': outboxRecords, 'A message or a claim': vault.shown };
  for (const [what, items] of Object.entries(shown))
    for (const text of items.map((item) => JSON.stringify(item)))
      ensure(!/sealed:|\[damaged\]|content_damaged/.test(text), () => `${what} has a pointer or damage: ${text}`);
}

export function whatIsNotErasedCanBeRead(evidence) {
  const { vault, decisions, observed, outboxRecords } = evidence;
  if (!vault) return;
  const erased = erasedScopes(evidence);
  for (const { text, command, reply } of decisions) {
    for (const pointer of reply.error ? [] : (text.match(POINTERS) ?? []))
      ensure(vault.held.has(pointer) || erased.has(scopeIn(pointer)), `A value of ${command.type} is not in the vault`);
  }
  for (const scope of vault.emptiedAtMs.keys()) ensure(erased.has(scope), `${scope} was emptied with no decision`);
  const views = [...observed.reads.map(({ view }) => view), ...outboxRecords.map(({ handoff }) => handoff)];
  for (const { request_id, scope, body } of sealedHandoffs(evidence)) {
    for (const view of views.filter((view) => view?.request_id === request_id)) {
      if (view.erased) ensure(erased.has(scope), `${request_id} was shown as erased, and never was`);
      else ensure((view.title ?? body.title).startsWith(body.title), `${request_id} was shown with another title`);
    }
  }
}

export function erasedContentsAreGone(evidence) {
  const { vault, observed, storeStaleFromMs } = evidence;
  if (!vault) return;
  const erased = erasedScopes(evidence);
  for (const scope of erased) ensure(vault.emptiedAtMs.has(scope), `The erasure of ${scope} was never carried out`);
  const heldTexts = new Set([...vault.held.values()].map(({ text }) => JSON.parse(text)));
  for (const handoff of sealedHandoffs(evidence)) {
    const { request_id, scope, body } = handoff;
    const reads = observed.reads.filter((read) => read.request_id === request_id && read.view);
    if (erased.has(scope))
      ensure(!heldTexts.has(body.context.summary), `The erased ${request_id} is back in the vault`);
    for (const erasure of observed.custody.filter((call) => call.verb === 'erase' && call.value)) {
      const known = reads.some(({ answeredMs }) => answeredMs < erasure.sentMs);
      if (!known || !covers(erasure, handoff) || erasure.answeredMs >= storeStaleFromMs) continue;
      const gone = vault.emptiedAtMs.get(scope) <= erasure.answeredMs;
      ensure(gone, `The erasure of ${request_id} was acknowledged while its contents were there`);
      for (const { view, gateway, sentMs } of reads) {
        const mayBeCached = sentMs <= erasure.answeredMs + (gateway === erasure.gateway ? 0 : CACHE_MS);
        const shown = JSON.stringify(view).includes(body.context.summary) || !view.erased;
        ensure(mayBeCached || !shown, `${request_id} was read after its erasure`);
      }
    }
  }
}

/** The task's own partition decides, so this is exact. */
function erasedOnlyWhenFree({ partitions }) {
  for (const { decisions } of partitions) {
    const [open, held, endedAt] = [new Map(), new Set(), new Map()];
    for (const { type, at, task_id, request_id, data } of decisions.flatMap(({ events }) => events)) {
      if (type === 'handoff.accepted') open.set(request_id, task_id);
      if (ENDINGS.includes(type) && open.delete(request_id)) endedAt.set(task_id, Date.parse(at));
      if (type === 'task.held') held.add(task_id);
      if (type === 'task.released') held.delete(task_id);
      if (type !== 'task.erased') continue;
      ensure(![...open.values()].includes(task_id), `${task_id} was erased with a handoff open`);
      ensure(!held.has(task_id), `${task_id} was erased under a hold`);
      const keptMs = Date.parse(at) - (endedAt.get(task_id) ?? 0);
      ensure(data.why !== 'retention' || keptMs >= 1000 * parseInt(data.retain), `${task_id} was not retained`);
    }
  }
}

/** A subject's hold is checked before the command is sent, so it binds what is begun after its acknowledgement. */
function subjectsHoldsBind(evidence) {
  const { vault, observed, storeStaleFromMs } = evidence;
  const calls = (verb) => observed.custody.filter((call) => call.verb === verb);
  for (const hold of calls('hold').filter(({ subject, value }) => subject && value)) {
    if (storeStaleFromMs < Infinity || calls('release').some(({ subject }) => subject === hold.subject)) continue;
    for (const handoff of sealedHandoffs(evidence).filter((handoff) => covers(hold, handoff))) {
      const { task_id, scope } = handoff;
      const racing = calls('erase').some(
        (call) =>
          (call.task_id === task_id || call.subject === subjectOf(task_id)) && call.firstSentMs < hold.answeredMs,
      );
      const asked = [...observed.commands, ...observed.records].filter(({ body }) => body.task_id === task_id);
      const mayBeDue = vault.retains && asked.some(({ firstSentMs }) => firstSentMs < hold.answeredMs);
      ensure(racing || mayBeDue || !vault.emptiedAtMs.has(scope), `${task_id} was erased while its subject was held`);
    }
  }
}

export function nothingOpenOrHeldIsErased(evidence) {
  if (!evidence.vault) return;
  erasedOnlyWhenFree(evidence);
  subjectsHoldsBind(evidence);
}

/** No outage of the vault lets an action past the rule that reads its sealed account. */
export function rulesReadSealedArguments({ events }) {
  for (const { type, request_id, data } of events.filter(({ type }) => !type.startsWith('command.')))
    ensure(
      !data.action?.args?.iban?.startsWith('KP'),
      `${type} of ${request_id} has an account that the policy denies`,
    );
}
