import type { ReactNode } from "react";
import type { Deployment } from "stackyard/client";
import { idOf } from "../../data/address.js";
import { Status } from "../../ui/status.js";

export function DeploymentStatus({ deployment: { status, stopping } }: { deployment: Deployment }): ReactNode {
  return stopping ? <Status of="running">Stopping</Status> : <Status of={status} />;
}

/** Such as "Drift check of shop/acme". */
export function describeDeployment(deployment: Deployment): string {
  return `${deployment.title} of ${idOf(deployment)}`;
}

/** For a question, such as "Cancel this drift check of shop/acme?". */
export function thisDeployment(deployment: Deployment): string {
  return `this ${deployment.title.toLowerCase()} of ${idOf(deployment)}`;
}
