import type { UseQueryResult } from "@tanstack/react-query";
import type { Page, Worker } from "stackyard/client";
import { refreshAfter } from "./change.js";
import { client, useLive } from "./live.js";

export function useWorkers(): UseQueryResult<Page<Worker>> {
  return useLive(["workers"], () => client.workers());
}

export function setAllPaused(isPaused: boolean): Promise<unknown> {
  return refreshAfter(isPaused ? client.pauseAll() : client.resumeAll(), [["overview"]]);
}
