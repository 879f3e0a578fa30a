import type { Usage, Used } from '../../schemas/checks.ts';

/** The ways in which model providers count. The first that an object has is summed. */
const COUNTS = [
  ['total_tokens'],
  ['totalTokens'],
  ['totalTokenCount'],
  ['prompt_tokens', 'completion_tokens'],
  ['input_tokens', 'output_tokens', 'cache_creation_input_tokens', 'cache_read_input_tokens'],
  ['inputTokens', 'outputTokens'],
];

function tokensOf(report: unknown): number | undefined {
  if (typeof report === 'number') return report;
  if (typeof report !== 'object' || report === null) return undefined;
  const fields = report as Record<string, unknown>;
  for (const names of COUNTS) {
    const counts = names.map((name) => fields[name]).filter((count) => typeof count === 'number');
    if (counts.length > 0) return counts.reduce((sum, count) => sum + count);
  }
  return tokensOf(fields.usage ?? fields.usage_metadata ?? fields.usageMetadata);
}

/** Counts a task's tokens and calls, for the cost trigger. */
export class UsageMeter {
  readonly #expected: Used;
  #tokens: number;
  #calls: number;

  /** `used` carries the totals over a restart. */
  constructor(expected: Used = {}, used: Used = {}) {
    this.#expected = expected;
    this.#tokens = used.tokens ?? 0;
    this.#calls = used.calls ?? 0;
  }

  /** Counts one call. Give its tokens as a number, as a model's response or as that response's `usage`. */
  add(report: number | object = 0): void {
    const tokens = tokensOf(report);
    if (tokens === undefined || !Number.isFinite(tokens) || tokens < 0) {
      throw new TypeError('Give a number of tokens, or a response with a usage such as { total_tokens }');
    }
    this.#tokens += tokens;
    this.#calls += 1;
  }

  get used(): Required<Used> {
    return { tokens: this.#tokens, calls: this.#calls };
  }

  /** A check's `usage`. It leaves out a measure for which nothing is expected. */
  report(): Usage {
    const { tokens, calls } = this.#expected;
    return {
      ...(tokens !== undefined && { tokens: this.#tokens, expected_tokens: tokens }),
      ...(calls !== undefined && { calls: this.#calls, expected_calls: calls }),
    };
  }
}
