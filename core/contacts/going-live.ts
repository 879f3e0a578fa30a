// The request rule, twice: as a dry run for the preview, and for real with the preview's id checked.
import type { Command, Reply } from '../../schemas/commands.ts';
import type { Preview } from '../../schemas/contacts.ts';
import { PassdownError } from '../../schemas/errors.ts';
import type { EventData } from '../../schemas/events.ts';
import { request } from '../rules/request.ts';
import { Ruling } from '../rules/ruling.ts';
import type { State } from '../state.ts';
import { outlookOf, previewOf, stepsOf } from './preview.ts';
import { unspeakable } from './script.ts';
import { isCall } from './state.ts';

const OBSTACLES = {
  needs_question: 'a call needs a question with an effect for every choice',
  too_long: 'the question and its choices are too long for a call (about 2,700 characters)',
};

function firstHop({ events }: Ruling): EventData<'hop.added'> | undefined {
  return events.find((event) => event.type === 'hop.added')?.data;
}

/** `state` must not hold the handoff itself. It is left as it was. */
export function dryRun(state: State, command: Command<'handoff.request'>): Preview {
  const r = new Ruling(state, { command, offset: 0, now: command.intake_at }, command);
  request(r, command);
  const hop = firstHop(r);
  const outlook = outlookOf(r.policy, command, stepsOf(hop));
  const obstacle = unspeakable(outlook.subject);
  return previewOf(r.policy, outlook, (hop ?? r.handoff).expires_at, obstacle && OBSTACLES[obstacle]);
}

/**
 * Refuses a new request that quotes the wrong preview, or that could only begin with a call that it may not place.
 * Its key is then still free. Where a step has another way to the person, the call is passed over instead.
 */
export function requestWithPreview(r: Ruling, command: Command<'handoff.request'>): Reply {
  const reply = request(r, command);
  const steps = stepsOf(firstHop(r));
  if (!steps.some(({ via }) => via?.some(isCall))) return reply;
  const { preview_id, subject, callees, step } = outlookOf(r.policy, command, steps);
  const given = command.body.preview_id;
  if (callees.length === 0) return reply;
  if (given !== undefined && given !== preview_id) {
    const message = 'preview_id is not that of this request as it would be sent now; preview it again';
    throw new PassdownError('preview_required', message, { path: 'preview_id' });
  }
  if (step !== steps[0] || subject.supervised || !step?.via?.every(isCall)) return reply;
  const obstacle = unspeakable(subject);
  if (obstacle) {
    const message = `This request is routed to a call, and ${OBSTACLES[obstacle]}`;
    throw new PassdownError('invalid_request', message, { path: 'question' });
  }
  if (given === undefined && !step.preapproved) {
    const message = 'preview_id is required, because this request places a real call; preview it first';
    throw new PassdownError('preview_required', message, { path: 'preview_id' });
  }
  return reply;
}
