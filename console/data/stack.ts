// What is known of one stack, and what can be done to it. Lists of stacks are in stacks.ts.
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import {
  all,
  type DeploymentRequest,
  type DestroyPlan,
  type Resource,
  type RollbackPlan,
  type RollbackRequest,
  type Stack,
} from "stackyard/client";
import { idOf } from "./address.js";
import { useChange, type Change } from "./change.js";
import { changedBy, type Queuing } from "./deployments.js";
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

export function useQueueDeployment(id: string): Queuing<DeploymentRequest> {
  return useChange(({ request, ...once }) => client.deploy(id, request, once), changedBy);
}

export function useRollBack(id: string): Queuing<RollbackRequest> {
  return useChange(({ request, ...once }) => client.rollback(id, request, once), changedBy);
}

export function useSetPaused(id: string): Change<boolean> {
  return useChange((isPaused) => (isPaused ? client.pause(id) : client.resume(id)), [["stack", id]]);
}

export function useAdoptOrphan(id: string): Queuing<{ urn: string; cloudId: string }> {
  return useChange(({ request, ...once }) => client.adopt(id, request.urn, request.cloudId, once), changedBy);
}

export function useDismissOrphan(id: string): Change<string> {
  return useChange((urn) => client.dismiss(id, urn), [["stack", id]]);
}
