/** The label that hetzner-cluster puts on all that it makes in a Hetzner project. Its value is the cluster's name. */
export const clusterLabel = "stackyard-cluster";
