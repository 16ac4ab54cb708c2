import { useMutation, type UseMutationResult, type UseQueryResult } from "@tanstack/react-query";
import type { Page, SourceStatus, SyncResult } from "stackyard/client";
import { refreshAfter } from "./change.js";
import { client, SLOW_MS, useLive, type LiveOptions } from "./live.js";

export function useSources(options?: LiveOptions<Page<SourceStatus>>): UseQueryResult<Page<SourceStatus>> {
  return useLive(["sources"], () => client.sources(), { every: SLOW_MS, ...options });
}

export function useSync(name: string): UseMutationResult<SyncResult, Error, void> {
  return useMutation({ mutationFn: () => refreshAfter(client.sync(name), [["sources"], ["programs"], ["program"]]) });
}
