import type { UseQueryResult } from "@tanstack/react-query";
import type { FailureGroup, Page, RolloutProposal } from "stackyard/client";
import { client, useLive } from "./live.js";
import { usePlan } from "./stack.js";

const CAUSES_SHOWN = 10;

/** The largest groups. */
export function useFailures(): UseQueryResult<Page<FailureGroup>> {
  return useLive(["failures"], () => client.failures({ limit: CAUSES_SHOWN }));
}

/** What a retry of the failed ups of one cause, or of all causes, would do. */
export function useRetryProposal(cause?: string): UseQueryResult<RolloutProposal> {
  return usePlan(["retry", cause], () => client.proposeRollout({ failed: true, cause }));
}
