// Learn-then-Test with a fixed sequence: walk from strict floors to loose ones, and stop at the first that fails.
// The order is fixed before any outcome is looked at, so the chance of a false certificate is that of one test.
import { riskCoverage, type Cut, type Scored } from './metrics.ts';

/** The chance that a certificate is false: 95% confidence. */
const DELTA = 0.05;
/** The walk starts where a few errors would still pass. At a stricter floor, one unlucky row would end it. */
const FIRST_COVERAGE = 0.1;
const FIRST_ERRORS = 3;

/** The one-sided Clopper-Pearson bound: at 95% confidence, the true error rate is no higher. */
export function upperBound(errors: number, rows: number): number {
  if (errors >= rows) return 1;
  let logChoose = 0;
  for (let k = 1; k <= errors; k++) logChoose += Math.log((rows - errors + k) / k);
  // The chance of so few errors. Above the observed rate its terms fall, so the sum can stop early.
  const atMost = (rate: number): number => {
    let term = Math.exp(logChoose + errors * Math.log(rate) + (rows - errors) * Math.log1p(-rate));
    let sum = 0;
    for (let k = errors; k >= 0 && term > sum * 1e-17; k--) {
      sum += term;
      term *= (k * (1 - rate)) / ((rows - k + 1) * rate);
    }
    return sum;
  };
  let [low, high] = [errors / rows, 1];
  for (let step = 0; step < 50; step++) {
    const middle = (low + high) / 2;
    if (atMost(middle) > DELTA) low = middle;
    else high = middle;
  }
  return high;
}

/** The fewest rows with no error among them that can certify this risk. */
export function rowsNeeded(risk: number): number {
  return Math.ceil(Math.log(DELTA) / Math.log1p(-risk));
}

/** The lowest floor whose error rate is within the risk, or undefined. The scores must not be fitted to these rows. */
export function certifyFloor(rows: readonly Scored[], risk: number): Cut | undefined {
  const isWorthTesting = (cut: Cut): boolean =>
    cut.rows === rows.length ||
    (cut.rows >= FIRST_COVERAGE * rows.length && upperBound(FIRST_ERRORS, cut.rows) <= risk);
  let certified: Cut | undefined;
  for (const cut of riskCoverage(rows).filter(isWorthTesting)) {
    if (upperBound(cut.errors, cut.rows) > risk) break;
    certified = cut;
  }
  return certified;
}
