import type { UseQueryResult } from "@tanstack/react-query";
import type { Page, SourceStatus, SyncResult } from "stackyard/client";
import { useChange, type Change } from "./change.js";
import { client, SLOW_MS, useLive } from "./live.js";

export function useSources(): UseQueryResult<Page<SourceStatus>> {
  return useLive(["sources"], () => client.sources(), { every: SLOW_MS });
}

export function useSync(name: string): Change<void, SyncResult> {
  return useChange(() => client.sync(name), [["sources"], ["programs"], ["program"]]);
}
