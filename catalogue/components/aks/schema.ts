import { z } from "zod";
import { cidr, clusterRange, overlaps, prefixOf } from "../common/cidr.js";
import { matching, protect, rangesIn, refuseOverlaps, rules, slug, uniqueBy } from "../common/fields.js";
import { nodeLabels, taint } from "../common/nodes.js";

/** The subnet that AKS makes for the nodes when it is given none. */
const managedSubnet = "10.224.0.0/16";

/** To change a pool's VM size, the provider moves its pods to a temporary pool with this name. */
export function rotationName(pool: string): string {
  return `${pool}tmp`;
}

const sizing = {
  vmSize: matching(/^Standard_\w+$/, "a VM size such as Standard_D4s_v5").default("Standard_D4s_v5"),
  max: z.int().min(1).max(1000).default(3).describe("The autoscaler's ceiling"),
  diskGb: z.int().min(30).max(2048).default(128),
  labels: nodeLabels,
};
const floor = z.int().max(1000).describe("The autoscaler's floor");
const belowMin = { path: ["max"], error: "is below min" };

const nodePool = z
  .object({
    name: z
      .string()
      .regex(/^[a-z][a-z0-9]{0,8}$/, "must be at most 9 lower-case letters and digits, letter first")
      .refine((name) => name !== "system" && !name.endsWith("tmp"), 'must not be "system" or end in "tmp"'),
    ...sizing,
    min: floor.min(0).default(1),
    spot: z.boolean().default(false).describe("Cheap nodes that Azure may take back. AKS taints them"),
    taints: z.array(taint).default([]).describe("Keep away the pods that do not tolerate them"),
  })
  .refine((pool) => pool.min <= pool.max, belowMin);

export const aksClusterSchema = z
  .object({
    name: slug(40).describe("The cluster's name"),
    location: matching(/^[a-z][a-z0-9]+$/, "a location such as westeurope").describe("The Azure region"),
    resourceGroup: matching(/^[\w.()-]{0,89}[\w()-]$/, "a resource group's name")
      .optional()
      .describe("A group that exists. By default, the cluster gets its own"),
    version: z
      .string()
      .regex(/^1\.\d+$/, 'must be a minor version such as "1.35"')
      .describe("The Kubernetes minor version. AKS applies its patches"),
    tier: z.enum(["Free", "Standard"]).default("Standard").describe("Standard has an uptime guarantee"),
    zones: z
      .array(z.enum(["1", "2", "3"]))
      .default(["1", "2", "3"])
      .describe("Availability zones. Empty, for a region that has none"),
    apiFrom: z
      .array(cidr({ family: 4 }))
      .min(1)
      .max(200)
      .describe("The ranges that may reach the Kubernetes API. Include the workers' addresses"),
    systemPool: z
      .object({ ...sizing, min: floor.min(1).default(2) })
      .refine((pool) => pool.min <= pool.max, belowMin)
      .prefault({})
      .describe("The pool that runs AKS's own pods, and yours"),
    nodePools: z
      .array(nodePool)
      .max(50)
      .superRefine(uniqueBy("name", (pool) => pool.name))
      .default([])
      .describe("More pools, each of which scales on its own"),
    subnetId: matching(/^\/subscriptions\/.+\/subnets\/[^/]+$/, "a subnet's resource ID")
      .optional()
      .describe("A subnet of yours for the nodes. By default, AKS makes a network"),
    podCidr: clusterRange.default("10.244.0.0/16").describe("The range of the cluster's pods"),
    serviceCidr: clusterRange.default("10.0.0.0/16").describe("The range of the cluster's Services"),
    tags: z.record(z.string().min(1).max(512), z.string().max(256)).default({}).describe("Azure tags"),
    protect,
  })
  .superRefine(
    rules((cluster, refuse) => {
      const ranges = rangesIn(cluster, ["podCidr", "serviceCidr"]);
      refuseOverlaps(ranges, refuse);
      if (!cluster.subnetId) {
        for (const { range, path } of ranges) {
          if (overlaps(range, managedSubnet)) refuse(path, `${range} overlaps ${managedSubnet} (the nodes' subnet)`);
        }
      }
      const prefix = prefixOf(cluster.serviceCidr);
      if (prefix < 13 || prefix > 27) refuse(["serviceCidr"], "must be between a /13 and a /27");
    }),
  );
