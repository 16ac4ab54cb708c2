import type { UseQueryResult } from "@tanstack/react-query";
import type { Freeze, Page, WindowUse } from "stackyard/client";
import { refreshAfter } from "./change.js";
import { client, SLOW_MS, useLive, type LiveOptions } from "./live.js";

export function useWindows(): UseQueryResult<Page<WindowUse>> {
  return useLive(["stacks", "windows"], () => client.windows(), { every: SLOW_MS });
}

export function useFreezes(options?: LiveOptions<Page<Freeze>>): UseQueryResult<Page<Freeze>> {
  return useLive(["freezes"], () => client.freezes(), { every: SLOW_MS, ...options });
}

export function changeFreeze(sending: Promise<Freeze>): Promise<Freeze> {
  return refreshAfter(sending, [["freezes"]]);
}
