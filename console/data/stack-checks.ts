// The checks of a stack and of a deployment. A rollout's are in rollouts.ts.
import { useMutation, type UseMutationResult, type UseQueryResult } from "@tanstack/react-query";
import type { CheckState, Deployment, Measurement, Page, Stack } from "stackyard/client";
import { idOf } from "./address.js";
import { refreshAfter } from "./change.js";
import type { Key } from "./keys.js";
import { client, SLOW_MS, useLive } from "./live.js";

const UPS_SEARCHED = 10;

/** The `up` whose checks are the stack's. An `up` that was rejected or failed early has left the stack as it was. */
export function useLastAppliedUp(stack: Stack): UseQueryResult<Deployment | null> {
  const { project, stack: name, lastUpdate, partialUpdate } = stack;
  async function read(): Promise<Deployment | null> {
    const { items } = await client.deployments({ project, stack: name, operation: "up", limit: UPS_SEARCHED });
    return items.find(({ applied }) => applied) ?? null;
  }
  const key: Key = ["stack", idOf(stack), "checks", lastUpdate?.id, partialUpdate?.id];
  return useLive(key, read, { every: SLOW_MS, keepsLast: true, enabled: stack.program !== null });
}

/** The check's newest measurements. They are read again whenever it has been measured. */
export function useMeasurements(deploymentId: string, check: CheckState): UseQueryResult<Page<Measurement>> {
  const read = (): Promise<Page<Measurement>> => client.measurements(deploymentId, { check: check.name, limit: 20 });
  return useLive(["deployment", deploymentId, "measurements", check.name, check.measuredAt], read, {
    every: false,
    keepsLast: true,
  });
}

/** It ends when each check has its result. */
export function useRunChecks(stackId: string): UseMutationResult<Measurement[], Error, void> {
  return useMutation({ mutationFn: () => refreshAfter(client.check(stackId), [["stack", stackId, "checks"]]) });
}
