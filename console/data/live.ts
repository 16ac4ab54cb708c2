// Pages poll the API, and only while their tab is visible. Streams would use up the six connections that a browser
// allows to one host for all its tabs. Polling also needs no catching up after the API has restarted.
import {
  keepPreviousData,
  MutationCache,
  onlineManager,
  QueryCache,
  QueryClient,
  useQuery,
  type UseQueryOptions,
  type UseQueryResult,
} from "@tanstack/react-query";
import { useSyncExternalStore } from "react";
import { ApiError, Stackyard } from "stackyard/client";
import type { Key } from "./keys.js";

/** The client has no token, since the browser sends the session cookie. */
export const client = new Stackyard({ url: location.origin, retries: 0 });

export const queries = new QueryClient({
  queryCache: new QueryCache({ onError: noteSignedOut }),
  mutationCache: new MutationCache({ onError: noteSignedOut }),
  // A change is never held back to be sent later, and its values, which may be secret, are not kept.
  defaultOptions: { mutations: { networkMode: "always", gcTime: 0 } },
});

export const FAST_MS = 500;
const USUAL_MS = 2000;
export const SLOW_MS = 10_000;

// The library pauses queries while it is "offline", which here means signed out. The browser's own online events are
// ignored, since the server may be on this machine.
onlineManager.setEventListener(() => undefined);

export function isSignedOut(error: unknown): boolean {
  return error instanceof ApiError && error.status === 401;
}

export function noteSignedOut(error: unknown): void {
  if (isSignedOut(error)) onlineManager.setOnline(false);
}

export function useHasSession(): boolean {
  return useSyncExternalStore(
    (listener) => onlineManager.subscribe(listener),
    () => onlineManager.isOnline(),
  );
}

/** Whether the server has refused the request. It is then not sent again, since each refusal is recorded. */
export function isRefusal(error: unknown): boolean {
  if (!(error instanceof ApiError) || isSignedOut(error)) return false;
  return error.status !== 0 && error.status !== 429 && error.status < 500;
}

export interface LiveOptions<T> {
  /** Milliseconds between polls, or false to read only once. */
  every?: number | false | ((data: T | undefined) => number | false);
  enabled?: boolean;
  /** Keeps the previous key's data on the page while a new key loads. */
  keepsLast?: boolean;
}

export function liveQuery<T>(key: Key, read: () => Promise<T>, options: LiveOptions<T> = {}): UseQueryOptions<T> {
  const { every = USUAL_MS, enabled, keepsLast } = options;
  return {
    queryKey: key,
    queryFn: read,
    enabled,
    retry: false,
    placeholderData: keepsLast ? keepPreviousData : undefined,
    refetchOnWindowFocus: ({ state }) => every !== false && !isRefusal(state.error),
    refetchInterval({ state }) {
      if (state.error) return !isRefusal(state.error) && USUAL_MS;
      return typeof every === "function" ? every(state.data) : every;
    },
  };
}

export function useLive<T>(key: Key, read: () => Promise<T>, options?: LiveOptions<T>): UseQueryResult<T> {
  return useQuery(liveQuery(key, read, options));
}

/** Old data stays on the page through an outage, and is removed if the server refuses the query. */
export function shownDataOf<T>({ data, error }: UseQueryResult<T>): T | undefined {
  return isRefusal(error) ? undefined : data;
}
