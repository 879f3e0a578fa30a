import { createInterface } from 'node:readline/promises';
import { plain } from '../output.ts';

/** Tells the demo's story. With --json it goes to standard error. */
export class Narrator {
  /** Whether a person is there to answer. */
  readonly interactive: boolean;
  readonly #out: NodeJS.WriteStream;
  #chapters = 0;

  constructor(json: boolean) {
    this.#out = json ? process.stderr : process.stdout;
    this.interactive = !json && process.stdin.isTTY && process.stdout.isTTY;
  }

  #styled(code: number, text: string): string {
    return this.#out.isTTY && !process.env.NO_COLOR ? `\x1b[${code}m${plain(text)}\x1b[0m` : plain(text);
  }

  note(text: string): void {
    this.#out.write(`${this.#styled(2, text)}\n`);
  }

  chapter(title: string): void {
    this.#out.write(`\n${this.#styled(1, `${++this.#chapters}. ${title}`)}\n`);
  }

  say(text: string): void {
    this.#out.write(`   ${plain(text)}\n`);
  }

  /** Shows a claim that was just checked. The demo fails if it does not hold. */
  check(holds: boolean, claim: string): void {
    this.#out.write(`   ${holds ? this.#styled(32, '✓') : this.#styled(31, '✗')} ${plain(claim)}\n`);
    if (!holds) throw new Error(`The demo expected: ${claim}`);
  }

  /** The person's choice at a terminal, and otherwise the scripted one. */
  async choose(choices: string[], scripted: string): Promise<string> {
    if (!this.interactive) {
      this.say(`No terminal, so a scripted reviewer answers: ${scripted}`);
      return scripted;
    }
    const terminal = createInterface({ input: process.stdin, output: process.stdout });
    try {
      for (;;) {
        const typed = (await terminal.question(`   You are the reviewer. Type ${choices.join(' or ')} [${scripted}]: `))
          .trim()
          .toLowerCase();
        const choice = typed === '' ? scripted : choices.find((id) => id.startsWith(typed));
        if (choice) return choice;
      }
    } finally {
      terminal.close();
    }
  }
}
