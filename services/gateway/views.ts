// Turns rows into what a caller sees. Large ones wait for their turn, each caller's behind its own.
import type { Bus } from '../../bus/bus.ts';
import { WHOLE_ROW_BYTES, type HandoffOutline } from '../../bus/store/outline.ts';
import type { Strictness } from '../../bus/vault/contents.ts';
import { isStaff } from '../../bus/vault/reads.ts';
import { viewFor } from '../../core/handoffs/view.ts';
import { bytesBehind, pointersOf } from '../../core/vault/pointers.ts';
import type { Handoff } from '../../schemas/handoff.ts';
import type { Policy } from '../../schemas/policy.ts';
import type { Principal } from '../../schemas/primitives.ts';

/** The forms in which a view is given. */
export interface ViewAs {
  opened: Handoff;
  /** Opened too. It is the cheapest form for a caller that only writes it out. */
  json: string;
  /** With its pointers, for a record that may wait on `undelivered` and is opened when it goes to its agent. */
  sealed: Handoff;
}
export type Form = keyof ViewAs;

export interface Viewer<F extends Form = Form> {
  who: Principal;
  policy: Policy;
  detail: 'full' | 'brief';
  /** `opened` if left out. */
  form?: F;
}

/** An object's JSON, with a view that is JSON already as its `handoff`. The object must have a member of its own. */
export function jsonWithHandoff(fields: object, handoff: ViewAs['json']): string {
  return `{"handoff":${handoff},${JSON.stringify(fields).slice(1)}`;
}

function show<F extends Form>({ contents }: Bus, view: Handoff, form?: F, strictness?: Strictness): Promise<ViewAs[F]> {
  if (form === 'sealed') return Promise.resolve(view as ViewAs[F]);
  return (form === 'json' ? contents.viewJson(view, strictness) : contents.view(view, strictness)) as Promise<
    ViewAs[F]
  >;
}

function rowBytesOf(outline: HandoffOutline): number {
  const { action, proposal, signoffs, ending, messages, whole_bytes = 0 } = outline;
  return whole_bytes + bytesBehind([action, proposal, signoffs, ending, messages]);
}

/** A brief view is one of many in a list, so its read is recorded once for all tasks. */
async function recordRead(bus: Bus, view: Handoff | undefined, { who, detail }: Viewer): Promise<void> {
  if (!view || !isStaff(who) || !bus.vault?.inUse || pointersOf(view).length === 0) return;
  await (detail === 'full' ? bus.reads.record(who, 'handoff', view.task_id) : bus.reads.record(who, 'list'));
}

async function load<F extends Form>(
  bus: Bus,
  outline: HandoffOutline,
  { who, policy, detail, form }: Viewer<F>,
  strictness?: Strictness,
): Promise<[ViewAs[F] | undefined, number]> {
  const handoff = await bus.rows.whole(outline);
  const payloads = detail === 'full' ? await bus.payloads.of(handoff) : undefined;
  const contextBytes = [...(payloads?.values() ?? [])].reduce((sum, { bytes = 0 }) => sum + bytes, 0);
  const view = viewFor(handoff, who, policy, payloads);
  await recordRead(bus, view, { who, policy, detail });
  const shown = view && (await show(bus, view, form, strictness));
  return [shown, Math.max(contextBytes, rowBytesOf(outline))];
}

function inTurn<T>(bus: Bus, outlines: HandoffOutline[], { who, detail }: Viewer, work: () => Promise<T>): Promise<T> {
  let bytes = 0;
  for (const outline of outlines)
    bytes += rowBytesOf(outline) + (detail === 'full' ? bus.payloads.bytesOf(outline) : 0);
  return bytes <= WHOLE_ROW_BYTES ? work() : bus.budgets.views.run(`${who.kind}:${who.id}`, bytes, work);
}

/**
 * The views for one answer, undefined where the viewer is no party. They take one turn together, so that none stays in
 * memory while another waits. Send them without waiting for anything else.
 */
export function viewsOf<F extends Form = 'opened'>(
  bus: Bus,
  outlines: HandoffOutline[],
  viewer: Viewer<F>,
): Promise<(ViewAs[F] | undefined)[]> {
  return inTurn(bus, outlines, viewer, () =>
    Promise.all(outlines.map(async (outline) => (await load(bus, outline, viewer))[0])),
  );
}

/** Like `viewsOf`, but it stops after the view that takes them past `maxBytes`. */
export function firstViewsOf(
  bus: Bus,
  outlines: HandoffOutline[],
  viewer: Viewer<'opened'>,
  maxBytes: number,
): Promise<(Handoff | undefined)[]> {
  return inTurn(bus, outlines, viewer, async () => {
    const views: (Handoff | undefined)[] = [];
    for (const outline of outlines) {
      const [view, bytes] = await load(bus, outline, viewer, 'lenient');
      views.push(view);
      if ((maxBytes -= bytes) < 0) break;
    }
    return views;
  });
}

/** A brief view of an open handoff, less its action, form, proposal, sign-offs and messages. It is small whatever the handoff holds. */
export async function statusOf<F extends Form>(
  bus: Bus,
  outline: HandoffOutline,
  { who, policy, form }: Omit<Viewer<F>, 'detail'>,
): Promise<ViewAs[F] | undefined> {
  const content = {
    action: undefined,
    answer_schema: undefined,
    proposal: undefined,
    signoffs: [],
    messages: undefined,
  };
  const view = viewFor({ ...outline, ...content }, who, policy);
  await recordRead(bus, view, { who, policy, detail: 'brief' });
  return view && show(bus, view, form);
}

/** The attachments' ids in the contexts that this principal sees. They are not sealed, so the vault is not read. */
export function attachmentsSeenBy(
  bus: Bus,
  outline: HandoffOutline,
  who: Principal,
  policy: Policy,
): Promise<string[]> {
  return inTurn(bus, [outline], { who, policy, detail: 'full' }, async () => {
    const handoff = await bus.rows.whole(outline);
    const { hops = [], answer_context } = viewFor(handoff, who, policy, await bus.payloads.of(handoff)) ?? {};
    const contexts = [...hops.map(({ context }) => context), answer_context];
    return [...new Set(contexts.flatMap((context) => context?.attachments ?? []))];
  });
}
