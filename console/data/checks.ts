// The checks of a stack, a deployment and a rollout.
import type { UseQueryResult } from "@tanstack/react-query";
import type { CheckState, Deployment, Measurement, Page, Rollout, RolloutCheck, Stack } from "stackyard/client";
import { idOf } from "./address.js";
import { useChange, type Change } from "./change.js";
import type { Key } from "./keys.js";
import { client, SLOW_MS, useLive } from "./live.js";

const UPS_SEARCHED = 10;
const MOST_MEASUREMENTS = 500;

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
export function useRunChecks(stackId: string): Change<void, Measurement[]> {
  return useChange(() => client.check(stackId), [["stack", stackId, "checks"]]);
}

/** The rollout's status and failures are in the key, so the checks that have stopped it show at once. */
export function useRolloutChecks({ id, status, counts, finishedAt }: Rollout): UseQueryResult<Page<RolloutCheck>> {
  const options = { keepsLast: true, every: !finishedAt && SLOW_MS / 2 };
  return useLive(["rollout", id, "checks", status, counts.failed], () => client.rolloutChecks(id), options);
}

/** The newest of one check, newest first. */
export function useRolloutMeasurements(
  rollout: Rollout,
  { name, counts }: RolloutCheck,
): UseQueryResult<Page<Measurement>> {
  const { id, status, finishedAt } = rollout;
  const read = (): Promise<Page<Measurement>> =>
    client.rolloutMeasurements(id, { check: name, limit: MOST_MEASUREMENTS });
  return useLive(["rollout", id, "measurements", name, status, counts], read, {
    keepsLast: true,
    every: !finishedAt && SLOW_MS,
  });
}
