// A stack's state: its versions, and the edits and moves of it.
import type { UseQueryResult } from "@tanstack/react-query";
import type { MoveRequest, Page, StateComparison, StateRequest, StateVersion } from "stackyard/client";
import { useChange } from "./change.js";
import { changedBy, type Queuing } from "./deployments.js";
import { client, useLive } from "./live.js";

export function useStateVersions(id: string, cursor?: string): UseQueryResult<Page<StateVersion>> {
  return useLive(["stack", id, "state versions", cursor], () => client.stateVersions(id, { cursor }));
}

/** It is read once, since each read is recorded in the audit log. */
export function useStateComparison(id: string, to: number, from?: number): UseQueryResult<StateComparison> {
  return useLive(["constant", "states", id, to, from], () => client.compareState(id, to, { from }), { every: false });
}

export function useEditState(id: string): Queuing<StateRequest> {
  return useChange(({ request, ...once }) => client.editState(id, request, once), changedBy);
}

export function useMoveState(id: string): Queuing<MoveRequest> {
  return useChange(({ request, ...once }) => client.moveState(id, request, once), changedBy);
}
