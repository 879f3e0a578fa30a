import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { print, type JsonOption } from '../output.ts';
import { STARTER_FILES } from '../starter.ts';

/** Never overwrites a file. */
export function init(options: JsonOption, folder: string): void {
  const [written, kept]: [string[], string[]] = [[], []];
  for (const [name, text] of Object.entries(STARTER_FILES)) {
    const path = join(folder, name);
    if (existsSync(path)) {
      kept.push(path);
      continue;
    }
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: 'wx' });
    written.push(path);
  }
  print(
    options,
    { written, kept },
    ...written.map((path) => `wrote ${path}`),
    ...kept.map((path) => `kept  ${path} (it was there already)`),
    '',
    `Next${folder === '.' ? '' : `, in ${folder}`}:`,
    '  passdown serve &',
    '  PASSDOWN_TOKEN=$(passdown token --agent my-agent) passdown send request.json',
    '  PASSDOWN_TOKEN=$(passdown token --human reviewer-1) passdown answer ID refund',
  );
}
