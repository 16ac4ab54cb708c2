import type { UseQueryResult } from "@tanstack/react-query";
import type { Page, Worker } from "stackyard/client";
import { useChange, type Change } from "./change.js";
import { client, useLive } from "./live.js";

export function useWorkers(): UseQueryResult<Page<Worker>> {
  return useLive(["workers"], () => client.workers());
}

export function usePauseAll(): Change {
  return useChange(() => client.pauseAll(), [["overview"]]);
}

export function useResumeAll(): Change {
  return useChange(() => client.resumeAll(), [["overview"]]);
}
