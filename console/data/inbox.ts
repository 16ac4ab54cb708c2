// What waits for a person, and what is under way, across the fleet.
import type { UseQueryResult } from "@tanstack/react-query";
import type { Deployment, Orphan, Page, Rollout, StackSummary } from "stackyard/client";
import { client, useLive } from "./live.js";

const OF_EACH_KIND = 5;

export interface Waiting {
  approvals: Page<Deployment>;
  waves: Page<Rollout>;
  halted: Page<Rollout>;
  paused: Page<Rollout>;
  partlyUpdated: Page<StackSummary>;
  unchecked: Page<StackSummary>;
  orphans: Page<Orphan>;
  drifted: Page<StackSummary>;
}

export function useWaiting(): UseQueryResult<Waiting> {
  return useLive(["overview", "waiting"], async () => {
    const limit = OF_EACH_KIND;
    const [approvals, waves, halted, paused, partlyUpdated, unchecked, orphans, drifted] = await Promise.all([
      client.deployments({ status: "awaiting_approval", limit }),
      client.rollouts({ status: "awaiting_approval", limit }),
      client.rollouts({ status: "halted", limit }),
      client.rollouts({ status: "paused", limit }),
      client.stacks({ condition: "partly-updated", limit }),
      client.stacks({ condition: "drift-check-failed", limit }),
      client.orphans(undefined, { limit }),
      client.stacks({ drifted: true, limit }),
    ]);
    return { approvals, waves, halted, paused, partlyUpdated, unchecked, orphans, drifted };
  });
}

/** The rollouts and deployments that are running. While no deployment is, the latest ones. */
export function useActivity(): UseQueryResult<{ deployments: Deployment[]; rollouts: Rollout[] }> {
  return useLive(["overview", "activity"], async () => {
    const [running, recent, ...rollouts] = await Promise.all([
      client.deployments({ status: "running", limit: 8 }),
      client.deployments({ limit: 6 }),
      ...(["running", "soaking"] as const).map((status) => client.rollouts({ status, limit: 5 })),
    ]);
    const shown = running.items.length > 0 ? running : recent;
    return { deployments: shown.items, rollouts: rollouts.flatMap(({ items }) => items) };
  });
}
