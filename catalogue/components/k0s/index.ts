export { K0sCluster, type K0sClusterArgs, type K0sHost } from "./cluster.js";
export { roleName, type Role } from "./schema.js";
