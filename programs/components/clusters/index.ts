export { connectCluster, providerFromKubeconfig, type ClusterConnection } from "./connect.js";
export { clusterKey, clusterSchema, type ClusterChoice } from "./schema.js";
