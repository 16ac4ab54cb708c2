export { GkeCluster, type GkeClusterArgs } from "./cluster.js";
