import { describe, expect, test } from 'vitest';
import { reportHtml } from '../../cli/calibration/html.ts';
import { parseOutcomes } from '../../cli/calibration/outcome-file.ts';
import { calibrate } from '../../core/calibration/calibrate.ts';
import { logit, sigmoid } from '../../core/calibration/curve.ts';
import { Calibration } from '../../schemas/calibration.ts';
import { chance } from '../support/chance.ts';

function generated(rows, truth, seed = 1) {
  const random = chance(seed);
  return Array.from({ length: rows }, () => {
    const signals = { rule_engine: random(), model_judgment: random(), data_completeness: random() };
    return { signals, correct: random() < truth(...Object.values(signals)) };
  });
}
const confident = (rows, correct) =>
  Array.from({ length: rows }, (_, index) => ({ confidence: 0.5 + index / rows / 2, correct: correct(index) }));

describe('the fit', () => {
  test.each([
    ['sum', [0.5, 0.3, 0.2], (r, m, d) => sigmoid(5 * r + 3 * m + 2 * d - 3)],
    ['sum', [0.6, 0.4, 0], (r, m) => sigmoid(6 * r + 4 * m - 3)],
    ['logit_of_sum', [0, 0.75, 0.25], (r, m, d) => 0.75 * m + 0.25 * d],
    ['sum_of_logits', [0.3, 0.7, 0], (r, m) => sigmoid(0.6 * logit(r) + 1.4 * logit(m) + 1)],
    ['sum', [1, 0, 0], (r, m) => sigmoid(8 * r - m - 2)],
  ])('recovers %s with the weights %j, and gives a useless signal none', (input, weights, truth) => {
    const { curve } = calibrate(generated(8000, truth), 0.05);
    expect(curve.input).toBe(input);
    Object.values(curve.weights).forEach((weight, index) => {
      if (weights[index] === 0) expect(weight).toBe(0);
      else expect(Math.abs(weight - weights[index])).toBeLessThan(0.04);
    });
  });

  test('is the same for the same rows in another order', () => {
    const rows = generated(1000, (r) => sigmoid(9 * r - 2));
    const report = calibrate(rows, 0.1);
    expect(Calibration.parse(report.calibration).floor).toBe(report.floor);
    expect(calibrate(rows.toReversed(), 0.1)).toEqual(report);
  });

  test.each([
    ['too few rows', confident(117, () => true), 'too_little_data'],
    ['no error', confident(118, () => true), 'certified'],
    ['no success', confident(1000, () => false), 'no_safe_floor'],
    ['a score that separates', confident(1000, (index) => index > 300), 'certified'],
    ['a score that is upside down', confident(1000, (index) => index < 700), 'no_safe_floor'],
    ['one score', confident(1000, (index) => index % 3 > 0).map((row) => ({ ...row, confidence: 1 })), 'no_safe_floor'],
  ])('with %s says %s', (_, rows, verdict) => {
    const report = calibrate(rows, 0.05);
    expect(report.verdict).toBe(verdict);
    expect(Calibration.safeParse(report.calibration).success).toBe(verdict === 'certified');
    expect(reportHtml(report, '<b>.csv')).not.toMatch(/NaN|undefined|<b>/);
  });
});

describe('an outcome file', () => {
  const CLEAN = [
    { confidence: 0.851, correct: true },
    { confidence: 0.00002, correct: false },
  ];

  test.each([
    'confidence,correct\n0.851,1\n0.00002,0\n',
    '\uFEFFCorrect;Confidence\r\nYES;0,851\r\nNo;2E-05\r\n',
    'sep=;\nOutcomes, "May\n\n;;\nid;CONFIDENCE ;correct\n\n1;85,1 %;WAHR\n;;\n2;,00002;FALSCH',
    'note\tconfidence\tcorrect\r"two\rlines"\t0.851\ttrue\r\t0.00002\tfalse',
    '"confidence", "correct"\n"0,851", "y"\nconfidence,correct\n"0,00002", "n",,\n',
    '{"Confidence":0.851,"correct":true,"x":[1]}\r\n\r\n{"confidence":"0.00002","correct":"no"}',
    '# May\n[\n{"confidence":0.851,"correct":1},\n{"confidence":2e-5,"correct":0}\n]',
  ])('is read as the clean one: %j', (text) => {
    expect(parseOutcomes(text, 'f')).toEqual({ outcomes: CLEAN, notes: [] });
  });

  test('with the three signals uses them, and says what it left out or filled in', () => {
    const text = 'Rule Engine,modelJudgment,data_completeness,confidence,correct\n1,0.5,0,0.3,1\n1,,1,0.3,0\n1,1,1,1,';
    expect(parseOutcomes(text, 'f')).toEqual({
      outcomes: [
        { signals: { rule_engine: 1, model_judgment: 0.5, data_completeness: 0 }, correct: true },
        { signals: { rule_engine: 1, data_completeness: 1 }, correct: false },
      ],
      notes: [expect.stringMatching(/left out.*line 4/), expect.stringMatching(/counts as 0.*line 3/)],
    });
  });

  test.each([
    ['', /line 1: the file is empty/],
    ['Title\nscore,correct\n1,1', /line 2: no header names/],
    ['confidence,correct,Confidence\n1,1,1', /line 1: two columns/],
    ['Title\r\nconfidence,correct,note\r\n1,1,"a\r\nb"\r\n\r\n85,1,', /line 6: confidence is "85"/],
    ['confidence,correct\n0.5,1\n,1', /line 3: confidence is empty/],
    ['confidence,correct\n-0.5,1', /line 2: confidence is "-0.5"/],
    ['confidence,correct\n0.5,maybe', /line 2: correct is "maybe"/],
    ['confidence,correct\n0,1,1', /line 2: it has 3 cells.*decimal comma/],
    ['confidence,correct,note\n1,1,\n1,1,"open\n1,1,', /line 3: a quote/],
    ['{"confidence":1,"correct":1}\n{"confidence":', /line 2: it is not valid JSON/],
    ['{"confidence":1,"right":1}', /line 1: no row has/],
  ])('is refused with its line and cause: %j', (text, message) => {
    expect(() => parseOutcomes(text, 'f')).toThrow(message);
  });
});
