import { z } from "zod";
import { cidr, clusterRange, prefixOf } from "../common/cidr.js";
import { gcpProject, matching, protect, rangesIn, refuseOverlaps, rules, slug, uniqueBy } from "../common/fields.js";
import { nodeLabels, taint } from "../common/nodes.js";

const zone = matching(/^[a-z]+-[a-z]+\d+-[a-z]$/, "a zone such as europe-west1-b");
const resourceLabel = "[a-z0-9_-]";

/** The region of a zone. A region is returned as it is. */
export function regionOf(location: string): string {
  return location.replace(/-[a-z]$/, "");
}

const nodePool = z
  .object({
    name: slug(40),
    machineType: z
      .string()
      .regex(/^[a-z][a-z0-9]*(-[a-z0-9]+)+$/, "must be a machine type such as e2-standard-4")
      .default("e2-standard-4"),
    minPerZone: z.int().min(0).max(1000).default(1).describe("The autoscaler's floor"),
    maxPerZone: z.int().min(1).max(1000).default(3).describe("The autoscaler's ceiling"),
    diskGb: z.int().min(30).max(65536).default(100),
    spot: z.boolean().default(false).describe("Cheap nodes that Google may take back"),
    labels: nodeLabels,
    taints: z.array(taint).default([]).describe("Keep away the pods that do not tolerate them"),
  })
  .refine((pool) => pool.minPerZone <= pool.maxPerZone, { path: ["maxPerZone"], error: "is below minPerZone" });

export const gkeClusterSchema = z
  .object({
    name: slug(40).describe("The cluster's name"),
    project: gcpProject,
    location: z
      .string()
      .regex(/^[a-z]+-[a-z]+\d+(-[a-z])?$/, "must be a region or a zone")
      .describe("A region, or a zone for a cluster with one control-plane replica"),
    zones: z.array(zone).min(1).optional().describe("Where the nodes run. By default, GKE chooses"),
    releaseChannel: z.enum(["RAPID", "REGULAR", "STABLE", "EXTENDED"]).default("REGULAR").describe("Paces upgrades"),
    minVersion: matching(/^1\.\d+(\.\d+(-gke\.\d+)?)?$/, "a version such as 1.35")
      .optional()
      .describe("The lowest Kubernetes version. By default, the channel's"),
    maintenanceStart: z.iso.time({ precision: -1 }).default("03:00").describe("Opens the daily upgrade window, in UTC"),
    apiFrom: z
      .array(cidr({ family: 4 }))
      .min(1)
      .max(50)
      .describe("The ranges that may reach the Kubernetes API. Include the workers' addresses"),
    nodePools: z
      .array(nodePool)
      .min(1)
      .max(50)
      .superRefine(uniqueBy("name", (pool) => pool.name))
      .describe("Each scales on its own"),
    network: z
      .object({ name: z.string().min(1), subnetwork: z.string().min(1) })
      .optional()
      .describe("A VPC of yours, which needs Cloud NAT. By default, the cluster gets its own"),
    nodeCidr: clusterRange.default("10.0.0.0/20").describe("The subnet of the cluster's own VPC"),
    podCidr: clusterRange.default("10.4.0.0/14").describe("The range of the cluster's pods"),
    serviceCidr: clusterRange.default("10.8.0.0/20").describe("The range of the cluster's Services"),
    labels: z
      .record(
        matching(new RegExp(`^[a-z]${resourceLabel}{0,62}$`), "a Google Cloud label key"),
        matching(new RegExp(`^${resourceLabel}{0,63}$`), "a Google Cloud label value"),
      )
      .default({})
      .describe("Google Cloud labels"),
    protect,
  })
  .superRefine(
    rules((cluster, refuse) => {
      // A network of the user's has its own subnet, so `nodeCidr` is not used with one.
      const nodeRanges = cluster.network ? [] : rangesIn(cluster, ["nodeCidr"]);
      refuseOverlaps([...nodeRanges, ...rangesIn(cluster, ["podCidr", "serviceCidr"])], refuse);
      if (prefixOf(cluster.podCidr) > 21) refuse(["podCidr"], "must be a /21 or larger: each node takes a /24");
      const region = regionOf(cluster.location);
      for (const [index, name] of (cluster.zones ?? []).entries()) {
        if (regionOf(name) !== region) refuse(["zones", index], `${name} is not in ${region}`);
      }
    }),
  );

export type GkeSettings = z.output<typeof gkeClusterSchema>;
