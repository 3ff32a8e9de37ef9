import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../parts/format.ts';
import { withStorage } from '../parts/theme.tsx';

export class ApiError extends Error {
  /** 0 if there was no answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const CONTROLLER_URL = new URL('.', location.href).href.replace(/\/$/, '');
/** Sent on `window` when the controller wants another key. */
export const KEY_REFUSED = 'keyrefused';
const KEY = 'stride-api-key';
const ANSWER_WITHIN_MS = 30_000;
const MAX_WAIT_MS = 10_000;

/** The key travels in a header and never in a cookie, so no other site can make a request with it. */
let apiKey = withStorage(() => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY)) ?? '';

export function hasKey(): boolean {
  return apiKey !== '';
}

/** An empty one signs out. */
export function setKey(key: string, isRemembered = false): void {
  apiKey = key;
  withStorage(() => {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
    if (key) (isRemembered ? localStorage : sessionStorage).setItem(KEY, key);
  });
}

/** Relative to the page, so that the controller may be served below a path. */
export async function request(route: string, init: RequestInit = {}, key = apiKey): Promise<Response> {
  const headers: HeadersInit = key ? { authorization: `Bearer ${key}` } : {};
  const response = await fetch(`rest/${route}`, { cache: 'no-store', ...init, headers }).catch(() => {
    throw new ApiError(0, 'The controller does not answer. Check that it is running, and that you can reach it.');
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event(KEY_REFUSED));
  const body = await response.json().catch(() => ({}));
  throw new ApiError(
    response.status,
    body.errorMessage ?? body.error ?? `The controller answered HTTP ${response.status}.`,
  );
}

export async function post<Answer>(route: string, body: object): Promise<Answer> {
  return (await request(route, { method: 'POST', body: JSON.stringify(body) })).json();
}

export interface Polled<Answer> {
  /** The latest. It stays while later requests fail. */
  answer: Answer | undefined;
  error: ApiError | undefined;
  refresh: () => void;
}

/** Asks again `everyMs` after each answer, or later if it was slow, while the tab is in view and until `isFinal`. */
export function usePolled<Answer>(
  route: string,
  everyMs: number,
  isFinal?: (answer: Answer) => boolean,
): Polled<Answer> {
  const [state, setState] = useState<Omit<Polled<Answer>, 'refresh'>>({ answer: undefined, error: undefined });
  const [turn, setTurn] = useState(0);
  useEffect(() => {
    const gone = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const ask = async () => {
      const startMs = performance.now();
      try {
        const signal = AbortSignal.any([gone.signal, AbortSignal.timeout(ANSWER_WITHIN_MS)]);
        const answer: Answer = await (await request(route, { signal })).json();
        if (gone.signal.aborted) return;
        setState({ answer, error: undefined });
        if (isFinal?.(answer)) return;
      } catch (thrown) {
        if (gone.signal.aborted) return;
        const error = thrown instanceof ApiError ? thrown : new ApiError(0, messageOf(thrown));
        setState(({ answer }) => ({ answer, error }));
      }
      const waitMs = Math.max(everyMs, Math.min(10 * (performance.now() - startMs), MAX_WAIT_MS));
      // A hidden tab gets no frames.
      timer = setTimeout(() => requestAnimationFrame(() => gone.signal.aborted || void ask()), waitMs);
    };
    void ask();
    return () => {
      gone.abort();
      clearTimeout(timer);
    };
  }, [route, turn]);
  return { ...state, refresh: () => setTurn((before) => before + 1) };
}
