import type { UseQueryResult } from "@tanstack/react-query";
import type { Measurement, Page, Rollout, RolloutCheck } from "stackyard/client";
import { client, SLOW_MS, useLive } from "./live.js";

const MOST_MEASUREMENTS = 500;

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
