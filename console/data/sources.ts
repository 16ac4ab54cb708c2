import { useMutation, type UseMutationResult, type UseQueryResult } from "@tanstack/react-query";
import type { Page, SourceStatus, SyncResult } from "stackyard/client";
import { refreshAfter } from "./change.js";
import { client, SLOW_MS, useLive } from "./live.js";

export function useSources(): UseQueryResult<Page<SourceStatus>> {
  return useLive(["sources"], () => client.sources(), { every: SLOW_MS });
}

export function useSync(name: string): UseMutationResult<SyncResult, Error, void> {
  return useMutation({ mutationFn: () => refreshAfter(client.sync(name), [["sources"], ["programs"], ["program"]]) });
}
