import { join } from 'node:path';
import { program, run } from './programs.ts';

export interface Certificate {
  /** Self-signed, so this is also the authority that a client must trust. */
  certFile: string;
  keyFile: string;
}

/** Writes a new certificate for localhost and its first two addresses, so that no private key is ever committed. */
export async function loopbackCertificate(folder: string): Promise<Certificate> {
  const certFile = join(folder, 'cert.pem');
  const keyFile = join(folder, 'key.pem');
  await run(await program('openssl'), [
    ...['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '30'],
    ...['-subj', '/CN=localhost', '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1,IP:127.0.0.2'],
    ...['-out', certFile, '-keyout', keyFile],
  ]);
  return { certFile, keyFile };
}
