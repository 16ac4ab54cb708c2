import * as pulumi from "@pulumi/pulumi";

const stackAnnotation = "stackyard.dev/stack";
const clusterAnnotation = "stackyard.dev/cluster";

export interface Stamped {
  metadata?: { annotations?: Record<string, string> };
}

export interface Ownership {
  /** This stack, as project/stack. */
  stack: string;
  /** The stack that stamped the live object, if any did. */
  owner: string | undefined;
  clusterIdentifier: string;
  /** To stamp the object with. */
  annotations: Record<string, string>;
}

/**
 * A stack keeps the `clusterIdentifier` that it first used in the cluster itself. Otherwise, naming the same cluster
 * another way (a profile for a registry entry, say) would replace the provider: Pulumi would "create" each object
 * over itself, and then delete it as the old one.
 */
export function ownership(live: Stamped | undefined, identifier: string): Ownership {
  const stack = `${pulumi.getProject()}/${pulumi.getStack()}`;
  const stamp = live?.metadata?.annotations ?? {};
  const owner = stamp[stackAnnotation];
  const clusterIdentifier = (owner === stack && stamp[clusterAnnotation]) || identifier;
  return {
    stack,
    owner,
    clusterIdentifier,
    annotations: { [stackAnnotation]: stack, [clusterAnnotation]: clusterIdentifier },
  };
}
