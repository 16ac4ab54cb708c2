import type { UseQueryResult } from "@tanstack/react-query";
import type { Page, Rollout } from "stackyard/client";
import { client, FAST_MS, SLOW_MS, useLive, type LiveOptions } from "./live.js";

export function useRollout(id: string): UseQueryResult<Rollout> {
  return useLive(["rollout", id], () => client.rollout(id), {
    every: (found) => (found?.finishedAt && found.counts.running === 0 ? SLOW_MS : 2 * FAST_MS),
  });
}

export function useRollouts(
  filter: Parameters<typeof client.rollouts>[0],
  options?: LiveOptions<Page<Rollout>>,
): UseQueryResult<Page<Rollout>> {
  return useLive(["rollouts", filter], () => client.rollouts(filter), { keepsLast: true, ...options });
}
