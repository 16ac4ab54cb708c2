import type { UseQueryResult } from "@tanstack/react-query";
import type { Deployment, Page } from "stackyard/client";
import { idOf } from "./address.js";
import type { Key } from "./keys.js";
import { client, FAST_MS, useLive, type LiveOptions } from "./live.js";

export function useDeployment(id: string): UseQueryResult<Deployment> {
  const every = (found: Deployment | undefined): number | false => {
    if (found?.finishedAt) return false;
    return found?.status === "running" ? FAST_MS : 2 * FAST_MS;
  };
  return useLive(["deployment", id], () => client.deployment(id), { every });
}

export function useDeployments(
  filter: Parameters<typeof client.deployments>[0],
  options?: LiveOptions<Page<Deployment>>,
): UseQueryResult<Page<Deployment>> {
  return useLive(["deployments", filter], () => client.deployments(filter), { keepsLast: true, ...options });
}

/** What a change that queues or steers a deployment has changed. */
export function changedBy(deployment: Deployment): Key[] {
  return [["deployment", deployment.id], ["deployments"], ["stack", idOf(deployment)]];
}
