// The whole fleet at a glance: its figures, failures and workers, what waits for a person, and what is under way.
import type { UseQueryResult } from "@tanstack/react-query";
import type {
  Deployment,
  FailureGroup,
  Orphan,
  Overview,
  Page,
  Rollout,
  RolloutProposal,
  StackSummary,
  Worker,
} from "stackyard/client";
import { useChange, type Change } from "./change.js";
import { client, useLive, type LiveOptions } from "./live.js";
import { usePlan } from "./stack.js";

const CAUSES_SHOWN = 10;
const OF_EACH_KIND = 5;

export function useOverview(options?: LiveOptions<Overview>): UseQueryResult<Overview> {
  return useLive(["overview"], () => client.overview(), options);
}

/** The largest groups. */
export function useFailures(): UseQueryResult<Page<FailureGroup>> {
  return useLive(["failures"], () => client.failures({ limit: CAUSES_SHOWN }));
}

/** What a retry of the failed ups of one cause, or of all causes, would do. */
export function useRetryProposal(cause?: string): UseQueryResult<RolloutProposal> {
  return usePlan(["retry", cause], () => client.proposeRollout({ failed: true, cause }));
}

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

export function useWorkers(): UseQueryResult<Page<Worker>> {
  return useLive(["workers"], () => client.workers());
}

export function useSetAllPaused(): Change<boolean> {
  return useChange((isPaused) => (isPaused ? client.pauseAll() : client.resumeAll()), [["overview"]]);
}
