import type { UseQueryResult } from "@tanstack/react-query";
import type { Freeze, FreezeRequest, Page, WindowUse } from "stackyard/client";
import { useChange, type Change, type Keyed } from "./change.js";
import { client, SLOW_MS, useLive, type LiveOptions } from "./live.js";

export function useWindows(): UseQueryResult<Page<WindowUse>> {
  return useLive(["stacks", "windows"], () => client.windows(), { every: SLOW_MS });
}

export function useFreezes(options?: LiveOptions<Page<Freeze>>): UseQueryResult<Page<Freeze>> {
  return useLive(["freezes"], () => client.freezes(), { every: SLOW_MS, ...options });
}

export function useCreateFreeze(): Change<Keyed<FreezeRequest>> {
  return useChange(({ request, ...once }) => client.freeze(request, once), [["freezes"]]);
}

export function useLiftFreeze(id: string): Change {
  return useChange(() => client.liftFreeze(id), [["freezes"]]);
}
