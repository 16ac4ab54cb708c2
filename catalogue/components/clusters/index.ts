export {
  connectCluster,
  findCluster,
  providerFromKubeconfig,
  type ClusterConnection,
  type FoundCluster,
} from "./connect.js";
export { registrySchema, type RegistryInputs } from "./registry-schema.js";
export { publishClusters, type RegistryOutputs } from "./registry.js";
export { clusterKey, clusterSchema, type ClusterChoice } from "./schema.js";
