// What is known of one stack, and what can be done to it. Lists of stacks are in stacks.ts.
import { useQuery, type UseQueryResult } from "@tanstack/react-query";
import {
  all,
  type Deployment,
  type DestroyPlan,
  type JsonObject,
  type MoveRequest,
  type Page,
  type Resource,
  type RollbackPlan,
  type RollbackRequest,
  type Stack,
  type StackPatch,
  type StateComparison,
  type StateRequest,
  type StateVersion,
} from "stackyard/client";
import { idOf } from "./address.js";
import { useChange, type Change, type Keyed } from "./change.js";
import { changedBy } from "./deployments.js";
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

export interface Secrets {
  values: Stack;
  outputs: JsonObject;
}

const readSecrets: { [Part in keyof Secrets]: (id: string) => Promise<Secrets[Part]> } = {
  values: (id) => client.stack(id, { showSecrets: true }),
  outputs: (id) => client.outputs(id, { showSecrets: true }),
};

/**
 * Each read is audited, so it is not polled. It is read again when a deployment may have changed it, and is dropped from
 * memory as soon as it is not `wanted`.
 */
export function useSecrets<Part extends keyof Secrets>(
  stack: Stack,
  part: Part,
  wanted: boolean,
): UseQueryResult<Secrets[Part]> {
  const read = (): Promise<Secrets[Part]> => readSecrets[part](idOf(stack));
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

function changedWith(id: string): Key[] {
  return [["stack", id], ["stacks"]];
}

export function useConfigure(id: string): Change<StackPatch & { ifSettings: JsonObject }> {
  return useChange((patch) => client.configure(id, patch), changedWith(id));
}

/** For when somebody else has changed the stack. It gives the stack as it is now, and refreshes the page. */
export function useRereadStack(id: string): Change<void, Stack> {
  return useChange(() => client.stack(id), changedWith(id));
}

export function useSetPaused(id: string): Change<boolean> {
  return useChange((isPaused) => (isPaused ? client.pause(id) : client.resume(id)), changedWith(id));
}

export function useRollBack(id: string): Change<Keyed<RollbackRequest>, Deployment> {
  return useChange(({ request, ...once }) => client.rollback(id, request, once), changedBy);
}

export function useAdoptOrphan(id: string): Change<Keyed<{ urn: string; cloudId: string }>, Deployment> {
  return useChange(({ request, ...once }) => client.adopt(id, request.urn, request.cloudId, once), changedBy);
}

export function useDismissOrphan(id: string): Change<string> {
  return useChange((urn) => client.dismiss(id, urn), changedWith(id));
}

export function useEditState(id: string): Change<Keyed<StateRequest>, Deployment> {
  return useChange(({ request, ...once }) => client.editState(id, request, once), changedBy);
}

export function useMoveState(id: string): Change<Keyed<MoveRequest>, Deployment> {
  return useChange(({ request, ...once }) => client.moveState(id, request, once), changedBy);
}
