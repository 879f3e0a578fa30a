import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { stripAddresses, type AddressBook } from '../../core/policy/addresses.ts';
import { checkPolicy } from '../../core/policy/parse.ts';
import { decodeText } from '../../core/text.ts';

export interface AddressSources {
  secret: string;
  /** Read again when it has changed, so that an edit needs no restart. */
  policyFile?: string;
  /** Where the addresses of policies applied through this process are kept. */
  keptFile: string;
}

/** Addresses by their keyed digest. An address is used only while the policy in the log names its digest. */
export class Addresses {
  readonly #sources: AddressSources;
  #kept: AddressBook = {};
  #fromFile: AddressBook = {};
  #fileTimeMs = 0;

  constructor(sources: AddressSources) {
    this.#sources = sources;
    if (existsSync(sources.keptFile)) {
      this.#kept = (JSON.parse(readFileSync(sources.keptFile, 'utf8')) as { addresses: AddressBook }).addresses;
    }
    this.#readPolicyFile();
  }

  readonly addressOf = (digest: string): string | undefined => {
    if (!this.#kept[digest] && !this.#fromFile[digest]) this.#readPolicyFile();
    return this.#kept[digest] ?? this.#fromFile[digest];
  };

  readonly keep = (book: AddressBook): void => {
    const { keptFile } = this.#sources;
    this.#kept = { ...this.#kept, ...book };
    writeFileSync(`${keptFile}.new`, JSON.stringify({ v: 1, addresses: this.#kept }), { mode: 0o600, flush: true });
    renameSync(`${keptFile}.new`, keptFile);
  };

  #readPolicyFile(): void {
    const { policyFile, secret } = this.#sources;
    const timeMs = policyFile && statSync(policyFile, { throwIfNoEntry: false })?.mtimeMs;
    if (!policyFile || !timeMs || timeMs === this.#fileTimeMs) return;
    this.#fileTimeMs = timeMs;
    const checked = checkPolicy(decodeText(readFileSync(policyFile), policyFile));
    if ('policy' in checked) this.#fromFile = { ...this.#fromFile, ...stripAddresses(checked.policy, secret).book };
  }
}
