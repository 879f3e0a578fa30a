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

export interface Viewer {
  who: Principal;
  policy: Policy;
  detail: 'full' | 'brief';
  /** Leaves the pointers in, for a record that may wait on `undelivered` and is opened when it goes to its agent. */
  sealed?: boolean;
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

async function load(
  bus: Bus,
  outline: HandoffOutline,
  { who, policy, detail, sealed }: Viewer,
  strictness?: Strictness,
): Promise<[Handoff | undefined, number]> {
  const handoff = await bus.rows.whole(outline);
  const payloads = detail === 'full' ? await bus.payloads.of(handoff) : undefined;
  const contextBytes = [...(payloads?.values() ?? [])].reduce((sum, { bytes = 0 }) => sum + bytes, 0);
  const view = viewFor(handoff, who, policy, payloads);
  await recordRead(bus, view, { who, policy, detail });
  const shown = view && !sealed ? await bus.contents.view(view, strictness) : view;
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
export function viewsOf(bus: Bus, outlines: HandoffOutline[], viewer: Viewer): Promise<(Handoff | undefined)[]> {
  return inTurn(bus, outlines, viewer, () =>
    Promise.all(outlines.map(async (outline) => (await load(bus, outline, viewer))[0])),
  );
}

/** Like `viewsOf`, but it stops after the view that takes them past `maxBytes`. */
export function firstViewsOf(
  bus: Bus,
  outlines: HandoffOutline[],
  viewer: Viewer,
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
export async function statusOf(
  bus: Bus,
  outline: HandoffOutline,
  who: Principal,
  policy: Policy,
): Promise<Handoff | undefined> {
  const content = {
    action: undefined,
    answer_schema: undefined,
    proposal: undefined,
    signoffs: [],
    messages: undefined,
  };
  const view = viewFor({ ...outline, ...content }, who, policy);
  await recordRead(bus, view, { who, policy, detail: 'brief' });
  return view && bus.contents.view(view);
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
