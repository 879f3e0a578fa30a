import type { LiveUpdate } from '../../../schemas/inbox.ts';
import type { Api } from './api.ts';

const RETRY_MS = 2000;
/** The gateway speaks every ten seconds. */
const SILENCE_MS = 25_000;

export interface LiveListener {
  onUpdate(update: LiveUpdate): void;
  onOffline(): void;
}

/**
 * Follows the gateway's updates while the tab is visible, and returns the function that stops. A hidden tab lets go,
 * because nobody is looking at it and a browser has few connections to give. Each connection begins with `all`.
 */
export function followLive(api: Api, at: string | undefined, { onUpdate, onOffline }: LiveListener): () => void {
  let source: EventSource | undefined;
  let timer: number | undefined;
  const disconnect = (): void => {
    source?.close();
    clearTimeout(timer);
  };
  const lose = (): void => {
    disconnect();
    onOffline();
    // A stream does not say why it ended. If the session did, this shows the sign-in page.
    api.checkSession().catch(() => {});
    timer = setTimeout(connect, RETRY_MS);
  };
  const connect = (): void => {
    disconnect();
    if (document.hidden) return;
    source = new EventSource(`${api.base}api/live${at ? `?at=${encodeURIComponent(at)}` : ''}`);
    timer = setTimeout(lose, SILENCE_MS);
    source.onerror = lose;
    source.onmessage = ({ data }: MessageEvent<string>) => {
      clearTimeout(timer);
      timer = setTimeout(lose, SILENCE_MS);
      onUpdate(JSON.parse(data) as LiveUpdate);
    };
  };
  const stop = new AbortController();
  document.addEventListener('visibilitychange', connect, stop);
  addEventListener('online', connect, stop);
  addEventListener('offline', lose, stop);
  connect();
  return () => {
    stop.abort();
    disconnect();
  };
}
