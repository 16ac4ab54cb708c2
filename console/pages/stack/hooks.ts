import type { Deployment } from "stackyard/client";
import { useLocation } from "wouter";

/** Gives a function that waits for a deployment to be queued, and then opens its page. */
export function useOpenDeployment(): (queuing: Promise<Deployment>) => Promise<void> {
  const [, navigate] = useLocation();
  return async (queuing) => navigate(`/deployments/${(await queuing).id}`);
}
