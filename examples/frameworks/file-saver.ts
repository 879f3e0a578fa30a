import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import { MemorySaver } from '@langchain/langgraph';

/** A checkpointer that outlives the process, for the example. Use one of LangGraph's database savers in production. */
export class FileSaver extends MemorySaver {
  readonly #path: string;

  constructor(path: string) {
    super();
    this.#path = path;
    if (existsSync(path)) Object.assign(this, deserialize(readFileSync(path)));
  }

  override put(...args: Parameters<MemorySaver['put']>): ReturnType<MemorySaver['put']> {
    return super.put(...args).finally(() => this.#save());
  }

  override putWrites(...args: Parameters<MemorySaver['putWrites']>): Promise<void> {
    return super.putWrites(...args).finally(() => this.#save());
  }

  #save(): void {
    writeFileSync(`${this.#path}.new`, serialize({ storage: this.storage, writes: this.writes }));
    renameSync(`${this.#path}.new`, this.#path);
  }
}
