import type { UseQueryResult } from "@tanstack/react-query";
import { uniqBy } from "es-toolkit";
import { all, type Deployment, type DeploymentRequest, type Page, type Verdict } from "stackyard/client";
import { navigate } from "wouter/use-browser-location";
import { idOf, nameOf } from "./address.js";
import { useChange, type Change, type Keyed } from "./change.js";
import type { Key } from "./keys.js";
import { client, FAST_MS, SLOW_MS, useLive } from "./live.js";

/** Without an ID, it reads nothing. */
export function useDeployment(id: string | undefined): UseQueryResult<Deployment> {
  const every = (found: Deployment | undefined): number | false => {
    // Its checks are measured again after it has ended.
    if (found?.finishedAt) return found.checks.length > 0 && SLOW_MS;
    return found?.status === "running" ? FAST_MS : 2 * FAST_MS;
  };
  return useLive(["deployment", id], () => client.deployment(id ?? ""), { every, enabled: id !== undefined });
}

export function useDeployments(filter: Parameters<typeof client.deployments>[0]): UseQueryResult<Page<Deployment>> {
  return useLive(["deployments", filter], () => client.deployments(filter), { keepsLast: true });
}

/** A stack's unfinished deployments: the one that has started, and then those that wait, oldest first. */
export function useQueue(stackId: string): UseQueryResult<Deployment[]> {
  const read = (status: Deployment["status"]): Promise<Deployment[]> =>
    all((cursor) => client.deployments({ ...nameOf(stackId), status, cursor, limit: 500 }));
  return useLive(["stack", stackId, "queue"], async () => {
    const found = await Promise.all([read("running"), read("awaiting_approval"), read("queued")]);
    // A deployment that starts between the reads is in two of the lists.
    return uniqBy(
      found.flatMap((some) => some.toReversed()),
      ({ id }) => id,
    );
  });
}

/** What a request that queues or steers a deployment has changed. */
export function changedBy(deployment: Deployment): Key[] {
  return [["deployment", deployment.id], ["deployments"], ["stack", idOf(deployment)]];
}

export function useDeploy(): Change<{ stack: string } & Keyed<DeploymentRequest>, Deployment> {
  return useChange(({ stack, request, ...once }) => client.deploy(stack, request, once), changedBy);
}

export function useRetryDeployment(id: string): Change<{ idempotencyKey: string }, Deployment> {
  return useChange((once) => client.retry(id, once), changedBy);
}

export function useCancelDeployment(id: string): Change<{ force: boolean }, Deployment> {
  return useChange((options) => client.cancel(id, options), changedBy);
}

export function useDecide(id: string, decision: "approve" | "reject"): Change<Verdict, Deployment> {
  return useChange((verdict) => client[decision](id, verdict), changedBy);
}

/** Lets it pass windows and freezes, for the reason given. */
export function useOverrideDeployment(id: string): Change<string, Deployment> {
  return useChange((reason) => client.override(id, reason), changedBy);
}

/** Waits for a deployment to be queued, and then opens its page. */
export async function openDeployment(queuing: Promise<Deployment>): Promise<void> {
  const { id } = await queuing;
  navigate(`/deployments/${id}`);
}
