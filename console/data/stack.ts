// What is known of one stack. Lists of stacks are in stacks.ts.
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import {
  all,
  type DestroyPlan,
  type Page,
  type Resource,
  type RollbackPlan,
  type Stack,
  type StateComparison,
  type StateVersion,
} from "stackyard/client";
import { idOf } from "./address.js";
import { refreshAfter } from "./change.js";
import type { Key } from "./keys.js";
import { client, liveQuery, SLOW_MS, useLive, type LiveOptions } from "./live.js";

export function useStack(id: string, options?: LiveOptions<Stack>): UseQueryResult<Stack> {
  return useLive(["stack", id], () => client.stack(id), options);
}

/** They are polled slowly, and read again at once when the stack's deployments move on. */
export function useStackResources(stack: Stack): UseQueryResult<Resource[]> {
  const id = idOf(stack);
  const read = (): Promise<Resource[]> => all((cursor) => client.stackResources(id, { cursor, limit: 500 }));
  const key: Key = ["stack", id, "resources", stack.lastDeployment, stack.activeDeployment, stack.resources];
  return useLive(key, read, { every: SLOW_MS * 3, keepsLast: true });
}

/**
 * Each read is audited, so it is not polled. It is read again when a deployment may have changed it, and is dropped from
 * memory as soon as it is not `wanted`. `part` tells apart the different reads of one stack.
 */
export function useSecrets<T>(stack: Stack, part: string, read: () => Promise<T>, wanted: boolean): UseQueryResult<T> {
  // The masks look the same before and after a change, so any deployment that starts or ends counts as one.
  const key: Key = ["secrets", idOf(stack), part, wanted && [stack.revision, stack.lastUpdate, stack.lastDeployment]];
  return useQuery({ ...liveQuery(key, read, { every: false, enabled: wanted }), gcTime: 0 });
}

/** A plan is read anew for each dialog, and then holds still, since a person is deciding on it. */
export function usePlan<T>(key: unknown[], read: () => Promise<T>): UseQueryResult<T> {
  return useQuery({ ...liveQuery(["plan", ...key], read, { every: false }), gcTime: 0, refetchOnReconnect: false });
}

export function useDestroyPlan(id: string): UseQueryResult<DestroyPlan> {
  return usePlan([id, "destroy"], () => client.destroyPlan(id));
}

export function useRollbackPlan(id: string, to?: string): UseQueryResult<RollbackPlan> {
  return usePlan([id, "rollback", to], () => client.rollbackPlan(id, { to }));
}

export function useStateVersions(id: string, cursor?: string): UseQueryResult<Page<StateVersion>> {
  return useLive(["stack", id, "state versions", cursor], () => client.stateVersions(id, { cursor }));
}

/** It is read once, since each read is recorded in the audit log. */
export function useStateComparison(id: string, to: number, from?: number): UseQueryResult<StateComparison> {
  return useLive(["constant", "states", id, to, from], () => client.compareState(id, to, { from }), { every: false });
}

export function changeStack<Result>(id: string, sending: Promise<Result>): Promise<Result> {
  return refreshAfter(sending, [["stack", id], ["stacks"]]);
}
