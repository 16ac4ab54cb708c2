import type { UseQueryResult } from "@tanstack/react-query";
import { uniqBy } from "es-toolkit";
import { all, type Deployment, type Page } from "stackyard/client";
import { navigate } from "wouter/use-browser-location";
import { idOf, nameOf } from "./address.js";
import { refreshAfter } from "./change.js";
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

/** For a request that queues or steers a deployment. */
export function changeDeployment(sending: Promise<Deployment>): Promise<Deployment> {
  return refreshAfter(sending, (changed) => [["deployment", changed.id], ["deployments"], ["stack", idOf(changed)]]);
}

/** Waits for a deployment to be queued, and then opens its page. */
export async function openDeployment(queuing: Promise<Deployment>): Promise<void> {
  const { id } = await changeDeployment(queuing);
  navigate(`/deployments/${id}`);
}
