export { AksCluster, type AksClusterArgs } from "./cluster.js";
