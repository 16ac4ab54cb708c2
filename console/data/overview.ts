import type { UseQueryResult } from "@tanstack/react-query";
import type { Overview } from "stackyard/client";
import { client, useLive, type LiveOptions } from "./live.js";

export function useOverview(options?: LiveOptions<Overview>): UseQueryResult<Overview> {
  return useLive(["overview"], () => client.overview(), options);
}
