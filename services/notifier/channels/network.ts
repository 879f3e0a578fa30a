const BEFORE_SENDING =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|ERR_TLS_CERT.*|.*CERT_.*|.*SELF_SIGNED.*)$/;

/** Whether a request certainly never reached the other side. After any other fault, its outcome is unknown. */
export function neverLeft(error: unknown): boolean {
  if (typeof error !== 'object' || error === null) return false;
  const { code, cause, original } = error as { code?: unknown; cause?: unknown; original?: unknown };
  return BEFORE_SENDING.test(String(code)) || neverLeft(original ?? cause);
}
