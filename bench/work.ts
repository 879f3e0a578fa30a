// The work that every contender does: one distinct request of 2 KB, and one short answer.
import type { CheckRequest, Request } from '../sdk/index.ts';

export const POLICY = `agents:
  triage: {}
  specialist: { capabilities: [aml.structuring] }
  absent: { capabilities: [parked] }
`;

export const ANSWER = { choice: 'report', rationale: 'Nine deposits just under the limit, at three branches.' };

/** Passdown's worker takes this long over a task whose id ends so. */
export const SLOW = { suffix: '-slow', ms: 200 };

const BRANCHES = ['Harbour Road', 'Market Square', 'Station Street'];

/** It has prose, numbers and nesting, so that validation and screening have their usual work to do. */
export function requestOf(run: string, n: number): Request & { question: object } {
  const id = `${run}-${n.toString(36)}`;
  return {
    task_id: `aml-${id}`,
    idempotency_key: 'triage-1',
    handoff_reason: 'confidence_threshold',
    title: `Possible structuring in alert ${id}`,
    capability: 'aml.structuring',
    context: {
      summary:
        `Alert ${id}: nine cash deposits just under the reporting limit in six days. The account was quiet for ` +
        'two years before that, and its stated business, a flower shop, does not explain cash on this scale. ' +
        'The money left within a day each time, to one account that was opened last month. The customer was ' +
        'asked about it at the last review, and said that the cash came from weddings and market stalls.',
      facts: { deposits: 9, days: 6, total: 86_000 + (n % 997), currency: 'EUR', earlier_alerts: n % 3 },
      pointers: [`txn://${id}`, `alert://${id}`],
      trace: BRANCHES.map((branch, step) => ({
        kind: 'tool_call',
        name: 'list_deposits',
        input: { branch, days: 6 },
        output: {
          count: 3,
          largest: 9000 + ((n * 7 + step * 131) % 999),
          note:
            `Three deposits at ${branch}, on working days shortly before closing. Each was made in used notes ` +
            'at the counter, and the teller recorded no reason for splitting the amount.',
        },
      })),
      attempts: [{ approach: 'rule R12, cash velocity', outcome: 'inconclusive: the window is a day too short' }],
    },
    signals: { rule_engine: 0.6, model_judgment: 0.75, data_completeness: 0.85 },
    question: {
      text: 'Is this structuring?',
      choices: [
        { id: 'report', label: 'Report it', effect: 'I draft a report' },
        { id: 'clear', label: 'Clear it', effect: 'I close the alert' },
      ],
    },
  };
}

/** A tool call that may go on, in a task of its own. */
export function checkOf(run: string, n: number): CheckRequest {
  const id = `${run}-${n.toString(36)}`;
  return {
    task_id: `aml-${id}`,
    signals: { rule_engine: 1, model_judgment: 0.9 + (n % 10) / 100, data_completeness: 0.95 },
    action: {
      name: 'list_deposits',
      category: 'read',
      args: { alert: id, branch: BRANCHES[n % 3] as string, days: 6 },
    },
    usage: { tokens: 900 + (n % 997), expected_tokens: 4000, calls: 3, expected_calls: 10 },
  };
}
