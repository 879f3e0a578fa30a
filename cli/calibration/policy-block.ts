import { writeFileSync } from 'node:fs';
import { isMap, parseDocument, stringify } from 'yaml';
import { parsePolicy } from '../../core/policy/parse.ts';
import type { Calibration } from '../../schemas/calibration.ts';
import { readUserFile } from '../files.ts';

export const policyBlock = (calibration: Calibration): string => stringify({ confidence: { calibration } });

/** Sets `confidence.calibration` in a policy file, and keeps its comments. A policy that is not valid is left alone. */
export function writeCalibration(file: string, calibration: Calibration): void {
  const before = readUserFile(file);
  const { confidence } = parsePolicy(before, file);
  const document = parseDocument(before.replace(/\r\n?/g, '\n'));
  const block = document.createNode(calibration);
  if (document.has('confidence') && !isMap(document.get('confidence'))) {
    document.set('confidence', document.createNode(confidence));
  }
  document.setIn(['confidence', 'calibration'], block);
  const after = file.endsWith('.json')
    ? `${JSON.stringify(document.toJS(), null, 2)}\n`
    : document.toString({ lineWidth: 0 });
  parsePolicy(after, file);
  writeFileSync(file, before.includes('\r\n') ? after.replaceAll('\n', '\r\n') : after);
}
