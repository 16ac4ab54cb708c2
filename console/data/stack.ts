import type { UseQueryResult } from "@tanstack/react-query";
import type { Stack } from "stackyard/client";
import { client, useLive, type LiveOptions } from "./live.js";

export function useStack(id: string, options?: LiveOptions<Stack>): UseQueryResult<Stack> {
  return useLive(["stack", id], () => client.stack(id), options);
}
