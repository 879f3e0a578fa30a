import type { Command } from 'commander';

/** An action that loads its module first. The command gets its options, global ones included, and then its arguments. */
export function lazy<M>(load: () => Promise<M>, name: keyof M): (this: Command) => Promise<void> {
  return async function () {
    const run = (await load())[name] as (options: object, ...args: unknown[]) => unknown;
    await run(this.optsWithGlobals(), ...(this.processedArgs as unknown[]));
  };
}

export const DATA_OPTION = ['--data <dir>', 'the data folder', '.passdown'] as const;
