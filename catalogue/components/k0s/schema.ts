import { z } from "zod";
import { inPlainWords } from "../../../model/text/validation.js";
import { secret } from "../../../programs/define.js";
import { isAddress } from "../common/cidr.js";
import { directory, dnsName, host, hostPort, protect, rules, slug, text, uniqueBy } from "../common/fields.js";
import type { Refuse } from "../common/fields.js";
import { nodeLabels, taint } from "../common/nodes.js";
import { endpointShape, privateKey } from "../ssh/schema.js";

export const roleLabel = "node.kubernetes.io/role";

const role = z.enum(["controller", "worker", "controller+worker"]);
export type Role = z.output<typeof role>;

/** A role as one word, for a host's name. */
export function roleName(of: Role = "worker"): "controller" | "worker" {
  return of === "worker" ? "worker" : "controller";
}

const commands = z.array(text.min(1)).max(50).optional().describe("Shell commands");
const stages = z.object({ before: commands, after: commands }).optional();

/** The fields of a node that k0s-cluster and hetzner-cluster share. */
export const nodeShape = {
  role: role.default("worker").describe("It cannot change once the node has joined"),
  labels: nodeLabels,
  taints: z
    .array(taint)
    .optional()
    .describe("An empty list lets workloads onto a controller+worker, which is otherwise tainted"),
  hooks: z
    .object({ apply: stages, install: stages, upgrade: stages, backup: stages, reset: stages })
    .default({})
    .describe("Commands that k0sctl runs on the host"),
  remove: z
    .boolean()
    .default(false)
    .describe("Take the node out of the cluster. Delete its entry after that deployment"),
};

type NodeSettings = z.output<z.ZodObject<typeof nodeShape>>;

export function checkNodes(nodes: NodeSettings[], refuse: Refuse): void {
  const staying = nodes.filter((node) => !node.remove);
  if (staying.every((node) => node.role === "worker")) refuse([], "needs a controller that is not being removed");
  for (const [index, { role, labels, taints }] of nodes.entries()) {
    const noNode = "has no effect: a plain controller runs no kubelet. Did you mean the role controller+worker?";
    if (role === "controller" && Object.keys(labels).length > 0) refuse([index, "labels"], noNode);
    if (role === "controller" && taints?.length) refuse([index, "taints"], noNode);
    if (roleLabel in labels) refuse([index, "labels", roleLabel], "is set from the role");
  }
}

// The k0s version has no default, so that upgrading Stackyard never upgrades a cluster.
const version = z
  .string()
  .regex(/^v1\.\d+\.\d+\+k0s\.\d+$/, { error: "must be a k0s release such as v1.36.3+k0s.2", abort: true })
  .refine((text) => {
    const [minor = 0, patch = 0] = text.split(/[.+]/).slice(1).map(Number);
    return minor > 32 || (minor === 32 && patch >= 1);
  }, "must be v1.32.1 or later, which can set the kubelet's directory")
  .describe("The k0s release. Raise it one minor version at a time");

export const clusterShape = {
  version,
  config: z.record(z.string(), z.json()).optional().describe("A k0s ClusterConfig, passed through"),
  apiAddress: host.optional().describe("The kubeconfig's host, which is added to the API certificate"),
  drain: z.boolean().default(true).describe("Drain a node before it is upgraded or removed"),
  kubeletDir: directory.default("/var/lib/kubelet").describe("The same on every node. CSI drivers must know it"),
  revision: z.int().min(0).default(0).describe("Raise it to apply again, and to fetch the kubeconfig anew"),
  protect,
};

/** Refuses settings outside `spec`, which k0s would ignore, and checks the fields that this program reads. */
export function checkConfig(config: Record<string, unknown> | undefined, refuse: Refuse): void {
  for (const key of Object.keys(config ?? {})) {
    if (["apiVersion", "kind", "metadata", "spec"].includes(key)) continue;
    refuse(["config", key], "is not a field of a ClusterConfig; settings go under spec");
  }
  const api = z.looseObject({ port: z.int().optional(), sans: z.array(z.string()).optional() });
  const parsed = z.looseObject({ api: api.optional() }).optional().safeParse(config?.spec, inPlainWords);
  for (const issue of parsed.error?.issues ?? []) refuse(["config", "spec", ...issue.path.map(String)], issue.message);
}

const k0sHost = z.object({
  ...endpointShape,
  privateKey: secret(privateKey).optional().describe("This host's login key, in place of the privateKey secret"),
  hostname: dnsName.optional().describe("The node's name. By default, the machine's own"),
  privateAddress: z
    .string()
    .refine(isAddress, "must be an IP address")
    .optional()
    .describe("The address that the other nodes use"),
  ...nodeShape,
});

export const k0sClusterSchema = z
  .object({
    name: slug(40).optional().describe("By default, six random hex digits"),
    hosts: z
      .array(k0sHost)
      .min(1)
      .max(200)
      .superRefine(uniqueBy("host", (item) => hostPort(item.host, item.port)))
      .superRefine(uniqueBy("hostname", (item) => item.hostname))
      .superRefine(uniqueBy("privateAddress", (item) => item.privateAddress))
      .superRefine(rules(checkNodes))
      .describe("The machines"),
    externalCloudProvider: z
      .boolean()
      .default(false)
      .describe("You will install a cloud controller manager. If false, k0s runs its own small one"),
    dataDir: directory.optional().describe("k0s's data directory, by default /var/lib/k0s"),
    resetOnDestroy: z.boolean().default(true).describe("Remove k0s from the hosts on destroy"),
    ...clusterShape,
  })
  .superRefine(rules(({ config }, refuse) => checkConfig(config, refuse)));

export type K0sSettings = z.output<typeof k0sClusterSchema>;
