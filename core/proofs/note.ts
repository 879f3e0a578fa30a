// C2SP signed notes, with Ed25519.
import { createHash, createPrivateKey, createPublicKey, sign, verify, type KeyObject } from 'node:crypto';

const ED25519 = Buffer.from([1]);
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

export interface Verifier {
  name: string;
  id: Buffer;
  key: KeyObject;
}

export interface Signer extends Verifier {
  /** What auditors hold: `NAME+hex key id+base64 key`. */
  verifierKey: string;
}

/** Where in the ledger a fault is, as far as that is known. */
export interface Place {
  shard?: number;
  seq?: number;
}

/** A record, a note, a proof or a key that does not hold up. */
export class ProofError extends Error {
  override readonly name = 'ProofError';
  readonly shard?: number;
  readonly seq?: number;

  constructor(message: string, { shard, seq }: Place = {}) {
    super(message);
    this.shard = shard;
    this.seq = seq;
  }
}

/** Runs a check whose failure says only what is wrong, and adds what it is wrong with. */
export function about<T>(subject: string, place: Place, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof ProofError ? new ProofError(`${subject} ${error.message}`, place) : error;
  }
}

function keyId(name: string, typedKey: Buffer): Buffer {
  return createHash('sha256').update(`${name}\n`).update(typedKey).digest().subarray(0, 4);
}

export function signerOf(name: string, seed: Buffer): Signer {
  const key = createPrivateKey({ key: Buffer.concat([PKCS8_PREFIX, seed]), format: 'der', type: 'pkcs8' });
  const typedKey = Buffer.concat([ED25519, createPublicKey(key).export({ format: 'der', type: 'spki' }).subarray(-32)]);
  const id = keyId(name, typedKey);
  return { name, id, key, verifierKey: `${name}+${id.toString('hex')}+${typedKey.toString('base64')}` };
}

export function parseVerifierKey(text: string): Verifier {
  const [, name = '', hexId, encoded = ''] = /^([^\s+]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})$/.exec(text.trim()) ?? [];
  const typedKey = Buffer.from(encoded, 'base64');
  const id = keyId(name, typedKey);
  if (typedKey[0] !== ED25519[0] || id.toString('hex') !== hexId) {
    throw new ProofError('The key is not a verifier key (NAME+ID+BASE64), as `passdown ledger key` prints it');
  }
  const x = typedKey.subarray(1).toString('base64url');
  return { name, id, key: createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' }) };
}

/** `text` ends in a newline. */
export function signNote(text: string, { name, id, key }: Signer): string {
  return `${text}\n— ${name} ${Buffer.concat([id, sign(null, Buffer.from(text), key)]).toString('base64')}\n`;
}

/** The text of a note that one of these keys has signed. Signatures by other keys are ignored. */
export function openNote(note: string, verifiers: readonly Verifier[]): string {
  const split = note.lastIndexOf('\n\n');
  if (split < 0 || !note.endsWith('\n')) throw new ProofError('is not a signed note');
  const text = note.slice(0, split + 1);
  let verified = false;
  for (const line of note.slice(split + 2, -1).split('\n')) {
    const [, name, encoded = ''] = /^— ([^\s+]+) (\S+)$/.exec(line) ?? [];
    const bytes = Buffer.from(encoded, 'base64');
    if (!name || bytes.toString('base64') !== encoded) throw new ProofError('has a malformed signature line');
    const verifier = verifiers.find((known) => known.name === name && known.id.equals(bytes.subarray(0, 4)));
    if (!verifier) continue;
    if (!verify(null, Buffer.from(text), verifier.key, bytes.subarray(4))) throw new ProofError('has a bad signature');
    verified = true;
  }
  if (!verified) throw new ProofError('is not signed by the given key');
  return text;
}
