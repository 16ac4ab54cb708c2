export { HetznerAddons, type HetznerAddonsArgs } from "./addons.js";
export { HetznerCluster, type HetznerClusterArgs, type HetznerNode } from "./cluster.js";
