// A handoff in a few lines, for the command line.
import type { Handoff, Hop } from '../../schemas/handoff.ts';
import { endedBy } from './sentences.ts';

const short = (value: unknown, most = 200): string => {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
};

export function hopLine({ source_agent, target, transfer_mode, handoff_reason, confidence, routed_by }: Hop): string {
  const score = confidence
    ? `, confidence ${confidence.score.toFixed(2)} against ${confidence.threshold.toFixed(2)}`
    : '';
  return `${source_agent} → ${target} (${transfer_mode}): ${handoff_reason}${score}; ${routed_by}`;
}

export function statusLine({ status, choice, answered_by, error, hops, terminal, default_choice }: Handoff): string {
  if (!terminal) return `${status}, with ${hops.at(-1)?.target}`;
  const detail =
    choice ?? (error && `${error.code}: ${error.message}`) ?? (default_choice && `default ${default_choice}`);
  return `${status}${detail ? `: ${detail}` : ''}${answered_by ? `, ${endedBy({ answered_by })}` : ''}`;
}

type Row = [label: string, value: unknown];

/** The rule that asked, the roles that have signed and are missing, and each sign-off. */
function signoffRows(handoff: Handoff): Row[] {
  const { tool, on_behalf_of, required_roles = [], approvals_required = 1, signoffs = [] } = handoff;
  return [
    ['for', on_behalf_of],
    ['rule', tool?.rule && `${tool.rule} of ${tool.tool}: ${tool.verdict}`],
    ['needs', approvals_required > 1 ? `${approvals_required} different people` : undefined],
    ...required_roles.map(({ role, signed_by }): Row => [
      'role',
      `${role}: ${signed_by ? `signed by ${signed_by}` : 'missing'}`,
    ]),
    ...signoffs.map((signoff): Row => [
      'sign-off',
      `${signoff.human}${signoff.void ? ' (void)' : ''}: ${signoff.choice ?? short(signoff.output ?? null)}`,
    ]),
  ];
}

/** What somebody wrote on moving the handoff, which follows `routed_by` in that hop's summary. */
function noteLines({ routed_by, context }: Hop, index: number): string[] {
  const lead = `${routed_by}: `;
  if (index === 0 || !context?.summary?.startsWith(lead)) return [];
  return [`  ${'note'.padEnd(11)}hop ${index + 1}: ${JSON.stringify(context.summary.slice(lead.length))}`];
}

function attachmentsOf({ hops, answer_context }: Handoff): string[] {
  const contexts = [...hops.map(({ context }) => context), answer_context];
  return [...new Set(contexts.flatMap((context) => context?.attachments ?? []))];
}

export function handoffLines(handoff: Handoff): string[] {
  const { request_id, title, task_id, question, action, proposal, output, rationale, constraints = [], hops } = handoff;
  const rows: Row[] = [
    ['status', statusLine(handoff)],
    ['title', title],
    ['task', task_id],
    ['summary', hops[0]?.context?.summary],
    ...attachmentsOf(handoff).map((id): Row => ['attachment', id]),
    ['question', question?.text],
    ...(question?.choices ?? []).map(({ id, label, effect }): [string, string] => [
      '',
      `${id}: ${label}${effect ? ` (${effect})` : ''}`,
    ]),
    ...Object.entries(handoff.answer_schema?.properties ?? {}).map(([name, field]): Row => [
      'field',
      `${name}${handoff.answer_schema?.required?.includes(name) ? ' (required)' : ''}: ${JSON.stringify(field)}`,
    ]),
    ['form', handoff.answer_schema?.properties ? undefined : handoff.answer_schema],
    ['hash', handoff.action_hash],
    ...hops.map((hop, index): [string, string] => [`hop ${index + 1}`, hopLine(hop)]),
    ['proposal', proposal && `${proposal.choice ?? short(proposal.output)}, by ${proposal.agent}`],
    ...signoffRows(handoff),
    ['output', output],
    ['rationale', rationale],
    ...constraints.map((constraint): [string, string] => ['constraint', constraint]),
    ['step ends', handoff.terminal ? undefined : handoff.step_deadline],
    ['expires', handoff.terminal ? undefined : handoff.expires_at],
  ];
  const lines = rows
    .filter(([, value]) => value !== undefined)
    .map(([label, value]) => `  ${label.padEnd(11)}${short(value)}`);
  // What a person approves, and what they were told, is never cut short. Quoting keeps a message on its own line.
  return [
    request_id,
    ...lines,
    ...(handoff.subjects ?? []).map((subject) => `  ${'subject'.padEnd(11)}${JSON.stringify(subject)}`),
    ...hops.flatMap(noteLines),
    ...(handoff.messages ?? []).map(({ from, text }) => `  ${'message'.padEnd(11)}${from}: ${JSON.stringify(text)}`),
    ...(action ? [`  ${'action'.padEnd(11)}${action.name} ${JSON.stringify(action.args)}`] : []),
  ];
}
