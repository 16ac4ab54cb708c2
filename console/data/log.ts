// A deployment's log. It is read in pages and searched on the server, so the browser never holds all of a long one.
import { useInfiniteQuery, useQueries, type UseInfiniteQueryResult, type UseQueryResult } from "@tanstack/react-query";
import type { LogLines } from "stackyard/client";
import { client, FAST_MS, liveQuery, useLive } from "./live.js";

const PAGE_LINES = 200;
const MATCHES_AT_ONCE = 500;
const CATCH_UP_MS = 100;
/** Each search reads the whole log, so that of a running deployment is repeated only now and then. */
const SEARCH_AGAIN_MS = 3000;
/** How long a page stays in memory once it is out of view. */
const KEPT_MS = 10_000;

export function logDownloadUrl(id: string): string {
  return client.logsUrl(id);
}

/** How many lines the log has. */
export function useLogSize(id: string, isLive: boolean): UseQueryResult<LogLines> {
  const read = (): Promise<LogLines> => client.logLines(id, { limit: 1 });
  return useLive(["log", id, "size", isLive], read, { every: isLive && FAST_MS, keepsLast: true });
}

/** The text of each line, by its number. A page is read again only if it was not full and the log has grown. */
export function useLogLines(id: string, first: number, last: number, total: number): Map<number, string> {
  const pageOf = (line: number): number => Math.floor((line - 1) / PAGE_LINES);
  const pages = [...new Set([pageOf(first), pageOf(last)])];
  const isBehind = (page: LogLines | undefined): boolean => page?.next === null && page.total < total;
  const results = useQueries({
    queries: pages.map((page) => {
      const read = (): Promise<LogLines> => client.logLines(id, { from: page * PAGE_LINES + 1, limit: PAGE_LINES });
      return {
        ...liveQuery(["log", id, "lines", page], read, { every: (data) => isBehind(data) && CATCH_UP_MS }),
        gcTime: KEPT_MS,
      };
    }),
  });
  return new Map(results.flatMap(({ data }) => data?.items.map(({ number, text }) => [number, text] as const) ?? []));
}

/** The numbers of the lines that hold the text. The search is made once more when the log has ended. */
export function useLogMatches(id: string, q: string, isLive: boolean): UseInfiniteQueryResult<number[]> {
  return useInfiniteQuery({
    queryKey: ["log", id, "matches", q, isLive],
    queryFn: ({ pageParam }) => client.logLines(id, { q, from: pageParam, limit: MATCHES_AT_ONCE }),
    initialPageParam: 1,
    getNextPageParam: ({ next }) => (next === null ? null : Number(next)),
    select: ({ pages }) => pages.flatMap(({ items }) => items.map(({ number }) => number)),
    placeholderData: (last, lastQuery) => (lastQuery?.queryKey[3] === q ? last : undefined),
    enabled: q !== "",
    retry: false,
    refetchInterval: isLive && SEARCH_AGAIN_MS,
    refetchOnWindowFocus: false,
  });
}
