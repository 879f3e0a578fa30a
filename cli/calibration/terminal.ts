import { percent, type Report } from '../../core/calibration/calibrate.ts';
import type { Bin } from '../../core/calibration/metrics.ts';

const WIDTH = 40;
const CURVE_ROWS = 10;

const cell = (share: number): string => `${(share * 100).toFixed(1)}%`.padStart(7);

/** A bar for one share, with a mark at another. */
function bar(share: number, mark: number): string {
  const cells = Array.from({ length: WIDTH + 1 }, (_, at): string => (at < Math.round(share * WIDTH) ? '█' : '·'));
  cells[Math.round(mark * WIDTH)] = '|';
  return cells.join('');
}

function diagram(title: string, bins: Bin[]): string[] {
  return [
    '',
    `Reliability ${title}. The bar is how often it was right; | is the score.`,
    '    score   right    rows',
    ...bins.map(
      ({ score, accuracy, rows }) =>
        `  ${cell(score)} ${cell(accuracy)} ${`${rows}`.padStart(7)}  ${bar(accuracy, score)}`,
    ),
  ];
}

function curve({ risk_coverage: points, risk, floor }: Report): string[] {
  const steps = Array.from({ length: CURVE_ROWS }, (_, step) =>
    points.find(({ coverage }) => coverage >= (step + 1) / CURVE_ROWS),
  );
  const shown = points.filter((point) => steps.includes(point) || point.floor === floor);
  const scale = Math.max(risk, ...shown.map(({ error }) => error));
  return [
    '',
    `Risk and coverage. The bar is the error among the cases kept; | is the ${percent(risk)} allowed.`,
    '    floor coverage   error at most',
    ...shown.map((point) => {
      const figures = `${point.floor.toFixed(4).padStart(7)}  ${[point.coverage, point.error, point.error_bound].map(cell).join(' ')}`;
      return `  ${figures}  ${bar(point.error / scale, risk / scale)}${point.floor === floor ? ' ← certified' : ''}`;
    }),
  ];
}

export function reportLines(report: Report): string[] {
  const { rows, before, after, reliability, notes, message } = report;
  const ending = [...notes.map((note) => `Note: ${note}`), message];
  if (!before || !after) return ending;
  const weights = Object.entries(report.curve?.weights ?? {}).map(([name, weight]) => `${name} ${weight.toFixed(2)}`);
  return [
    `${rows.total} outcomes: ${rows.fit} to fit, and ${rows.held_out} held out for everything below.`,
    ...diagram('before', reliability.before),
    ...diagram('after', reliability.after),
    ...curve(report),
    '',
    `ECE ${before.ece.toFixed(3)} → ${after.ece.toFixed(3)}; Brier ${before.brier.toFixed(3)} → ${after.brier.toFixed(3)}. Lower is better.`,
    ...(weights.length > 0 ? [`Weights: ${weights.join(', ')}.`] : []),
    ...ending,
  ];
}
