import { z } from "zod";
import { isObject } from "../../../model/json.js";
import { cidr, clusterRange, contains, prefixOf } from "../common/cidr.js";
import {
  directory,
  ingressRules,
  matching,
  rangesIn,
  refuseOverlaps,
  rules,
  slug,
  sshRanges,
  uniqueBy,
  type Refuse,
} from "../common/fields.js";
import { labelKey, labelValue } from "../common/nodes.js";
import { checkConfig, checkNodes, clusterShape, nodeShape, roleName, type Role } from "../k0s/schema.js";

export const hetznerSecrets = z.object({
  token: z
    .string()
    .regex(/^\S{32,}$/, "must be a Hetzner API token, with no space or line break")
    .describe("A read and write API token for the controllers inside the cluster"),
});

const chartVersion = z.string().regex(/^\d+\.\d+\.\d+$/, { error: "must be an exact version", abort: true });
const podCidr = clusterRange.default("10.244.0.0/16").describe("The range of the cluster's pods");

/** The settings of the add-ons that hetzner-addons and hetzner-cluster share. */
const addonChoices = z.object({
  ccmVersion: chartVersion
    .refine((version) => version.localeCompare("1.30.0", "en", { numeric: true }) > 0, {
      error: "must be later than 1.30.0: older ones crash on today's Hetzner API",
    })
    .default("1.35.0")
    .describe("The chart version of the cloud controller manager"),
  csiVersion: chartVersion.default("2.22.1").describe("The chart version of the CSI driver"),
  chartRepository: z
    .url({ protocol: /^https?$/ })
    .default("https://charts.hetzner.cloud")
    .describe("Where the charts come from"),
  addressFamily: z.enum(["ipv4", "ipv6", "dualstack"]).default("dualstack").describe("Of the nodes' public addresses"),
  defaultStorageClass: z.boolean().default(true).describe("Make hcloud-volumes the cluster's default"),
  reclaimPolicy: z.enum(["Delete", "Retain"]).default("Delete").describe("What becomes of a released volume"),
  serviceMonitor: z
    .object({ labels: z.record(labelKey, labelValue).default({}).describe("Labels that your Prometheus selects") })
    .optional()
    .describe("Have Prometheus Operator scrape the CSI driver. Its CRDs must be installed first"),
});

export const hetznerAddonsSchema = addonChoices
  .extend({
    network: z.string().min(1).max(128).optional().describe("The name or ID of the servers' private network"),
    podCidr,
    routes: z.boolean().default(false).describe("Route pod ranges through the network, for a CNI with no overlay"),
    kubeletDir: directory.default("/var/lib/kubelet").describe("The kubelet's. Plain k0s has /var/lib/k0s/kubelet"),
  })
  .refine((addons) => !addons.routes || addons.network, { path: ["routes"], error: "needs network" });

export type AddonSettings = z.output<typeof hetznerAddonsSchema>;

export const networkZones = {
  fsn1: "eu-central",
  nbg1: "eu-central",
  hel1: "eu-central",
  ash: "us-east",
  hil: "us-west",
  sin: "ap-southeast",
} as const;

const location = z.enum(Object.keys(networkZones) as (keyof typeof networkZones)[]);

/** Names a node within its cluster. It does not depend on the node's place in the list. */
export function nodeKey(node: { role: Role; name: string }): string {
  return `${roleName(node.role)}-${node.name}`;
}

const node = z.object({
  name: matching(
    /^[a-z0-9]([a-z0-9-]{0,18}[a-z0-9])?$/,
    "at most 20 lower-case letters, digits and inner hyphens",
  ).describe("The server is named <cluster>-<controller or worker>-<name>"),
  serverType: matching(/^[a-z]+\d+$/, "a server type such as cpx32").describe("The server type"),
  location: location.optional().describe("By default, the cluster's"),
  image: z.string().min(1).default("ubuntu-24.04").describe("An image with cloud-init. A change replaces the server"),
  ...nodeShape,
});

/** The fields of the k0s config that this program sets. The load balancer and the add-ons rely on their values. */
const ownedConfig = [
  ["api", "externalAddress"],
  ["api", "port"],
  ["network", "podCIDR"],
  ["network", "serviceCIDR"],
] as const;

const clusterFields = z.object({
  name: slug(30).describe("Starts the name of everything in the Hetzner project"),
  location: location.describe("Of the load balancer, and of each node that names none"),
  nodes: z
    .array(node)
    .min(1)
    .max(99)
    .superRefine(uniqueBy("name", nodeKey))
    .superRefine(rules(checkNodes))
    .describe("The servers. Their labels go on both the server and the Kubernetes node"),
  sshFrom: sshRanges.describe("The ranges that may reach SSH. Include the workers' addresses"),
  apiFrom: z.array(cidr()).max(50).default([]).describe("Ranges that may reach the Kubernetes API, besides sshFrom"),
  ingress: ingressRules,
  networkCidr: clusterRange.default("10.0.0.0/16").describe("The private network"),
  subnetCidr: clusterRange.default("10.0.1.0/24").describe("The part of it that holds the servers"),
  podCidr,
  serviceCidr: clusterRange.default("10.96.0.0/12").describe("The range of the cluster's Services"),
  addons: addonChoices.prefault({}).describe("The cloud controller manager and the CSI driver"),
  ...clusterShape,
});

export type ClusterSettings = z.output<typeof clusterFields>;

export const hetznerClusterSchema = clusterFields.superRefine(
  rules((cluster, refuse) => {
    checkRanges(cluster, refuse);
    checkServers(cluster, refuse);
    checkK0sConfig(cluster, refuse);
  }),
);

const privateRanges = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];
/** The addresses of a subnet that no server gets: the first, the last, the gateway's and the load balancer's. */
const reservedAddresses = 4;
/** A placement group holds no more servers than this. */
const maxControllers = 10;

function checkRanges(cluster: ClusterSettings, refuse: Refuse): void {
  const { networkCidr, subnetCidr, nodes } = cluster;
  refuseOverlaps(rangesIn(cluster, ["networkCidr", "podCidr", "serviceCidr"]), refuse);
  if (!privateRanges.some((range) => contains(range, networkCidr))) {
    refuse(["networkCidr"], `${networkCidr} is not a private range`);
  }
  if (prefixOf(networkCidr) > 24) refuse(["networkCidr"], "must be a /24 or larger");
  if (!contains(networkCidr, subnetCidr)) refuse(["subnetCidr"], `${subnetCidr} lies outside ${networkCidr}`);
  const subnetSize = 2 ** (32 - prefixOf(subnetCidr));
  if (subnetSize - reservedAddresses < nodes.length) refuse(["subnetCidr"], "is too small for the nodes");
}

function checkServers({ location, nodes }: ClusterSettings, refuse: Refuse): void {
  const zone = networkZones[location];
  for (const [index, node] of nodes.entries()) {
    if (networkZones[node.location ?? location] !== zone) {
      refuse(["nodes", index, "location"], `is outside the network zone ${zone}`);
    }
  }
  if (!nodes.some(takesAnyPod)) refuse(["nodes"], "needs a worker or controller+worker with no taint, for the add-ons");
  const controllers = nodes.filter(({ role }) => role !== "worker");
  if (controllers.length > maxControllers) refuse(["nodes"], `has more than ${maxControllers} controllers`);
}

function takesAnyPod({ role, remove, taints = [] }: ClusterSettings["nodes"][number]): boolean {
  return !remove && role !== "controller" && taints.every(({ effect }) => effect === "PreferNoSchedule");
}

function checkK0sConfig({ config }: ClusterSettings, refuse: Refuse): void {
  checkConfig(config, refuse);
  if (!isObject(config?.spec)) return;
  for (const [section, field] of ownedConfig) {
    const values = config.spec[section];
    if (isObject(values) && field in values) refuse(["config", "spec", section, field], "is set by this program");
  }
}
