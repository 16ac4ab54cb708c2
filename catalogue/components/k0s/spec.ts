import { isObject, mergePatch, type JsonObject } from "../../../model/json.js";
import { isIpv4 } from "../common/cidr.js";
import { hostPort } from "../common/fields.js";
import { taintText } from "../common/nodes.js";
import { roleLabel, type K0sSettings } from "./schema.js";

/** A host whose Outputs have been resolved. */
interface SpecHost extends Omit<K0sSettings["hosts"][number], "privateKey"> {
  /** The name of its login key, among the files that the wrapper script writes. */
  key: string;
}

export interface SpecSettings extends Omit<K0sSettings, "hosts"> {
  name: string;
  hosts: SpecHost[];
}

const defaultApiPort = 6443;

/** The document that k0sctl applies. k0sctl refuses any field that it does not know. */
export function k0sctlSpec(settings: SpecSettings): object {
  // k0sctl takes the kubeconfig from the first controller, so one that is leaving goes last.
  const hosts = settings.hosts.toSorted((a, b) => Number(a.remove) - Number(b.remove));
  return {
    apiVersion: "k0sctl.k0sproject.io/v1beta1",
    kind: "Cluster",
    metadata: { name: settings.name },
    spec: {
      hosts: hosts.map((host) => hostSpec(host, settings)),
      k0s: { version: settings.version, config: clusterConfig(settings) },
      options: { drain: { enabled: settings.drain } },
    },
  };
}

function hostSpec(host: SpecHost, settings: SpecSettings): object {
  // k0sctl allows `noTaints` for this role alone.
  const noTaints = host.role === "controller+worker" && host.taints?.length === 0;
  return {
    role: host.role,
    hostname: host.hostname,
    privateAddress: host.privateAddress,
    ssh: {
      address: host.host,
      port: host.port,
      user: host.user,
      // The wrapper makes a new home directory for each run, so this path is the same on every worker.
      keyPath: `~/keys/${host.key}`,
      options: { HostKeyAlgorithms: host.hostKey.split(" ")[0] },
    },
    dataDir: settings.dataDir,
    kubeletRootDir: host.role === "controller" ? undefined : settings.kubeletDir,
    installFlags: installFlags(host, settings),
    noTaints: noTaints || undefined,
    hooks: Object.keys(host.hooks).length > 0 ? host.hooks : undefined,
    reset: host.remove || undefined,
  };
}

function installFlags(host: SpecHost, settings: SpecSettings): string[] {
  const runsK0sProvider = host.role !== "worker" && !settings.externalCloudProvider;
  const flags = runsK0sProvider ? ["--enable-k0s-cloud-provider=true"] : [];
  if (host.role === "controller") return flags;
  const labels = { ...host.labels, [roleLabel]: host.role === "worker" ? "worker" : "control-plane" };
  const pairs = Object.entries(labels).map((pair) => pair.join("="));
  flags.push("--enable-cloud-provider=true", `--labels=${pairs.sort().join(",")}`);
  if (host.taints?.length) flags.push(`--taints=${host.taints.map(taintText).join(",")}`);
  const nodeIp = nodeIpOf(host, settings);
  if (nodeIp) flags.push(`--kubelet-extra-args=--node-ip=${nodeIp}`);
  return flags;
}

/**
 * The kubelet's `--node-ip`. A kubelet that expects a cloud provider reports no address without it, and k0sctl does not
 * set it for such a kubelet. k0s's own provider only repeats what the kubelet reports, so the node would have no IP.
 */
function nodeIpOf(host: SpecHost, { externalCloudProvider, config }: SpecSettings): string | undefined {
  if (host.privateAddress) return host.privateAddress;
  const { dualStack, podCIDR } = sectionOf(config, "network");
  const isDualStack = isObject(dualStack) && dualStack.enabled === true;
  // A real cloud provider knows the addresses. In a dual-stack cluster k0s finds both, unless the flag is given.
  if (externalCloudProvider || isDualStack) return undefined;
  // The unspecified address makes the kubelet find its own. The SSH address may be a name, or belong to a NAT gateway.
  const ipv6Pods = typeof podCIDR === "string" && !isIpv4(podCIDR);
  return ipv6Pods ? "::" : "0.0.0.0";
}

/** One section under the `spec` of a k0s config. */
function sectionOf(config: JsonObject | undefined, name: "api" | "network"): JsonObject {
  const section = isObject(config?.spec) ? config.spec[name] : undefined;
  return isObject(section) ? section : {};
}

/** A config is always given. Without one, k0sctl keeps the hosts' present config, and a removed setting would stay. */
function clusterConfig({ config = {}, apiAddress }: SpecSettings): JsonObject {
  const base = { apiVersion: "k0s.k0sproject.io/v1beta1", kind: "ClusterConfig", spec: {}, ...config };
  if (!apiAddress) return base;
  const { sans } = sectionOf(config, "api");
  const names = new Set(Array.isArray(sans) ? sans : []).add(apiAddress);
  return mergePatch(base, { spec: { api: { sans: [...names] } } });
}

/** The kubeconfig's server. If it is "", k0sctl takes the external address, else a virtual one, else the leader's. */
export function apiUrl({ apiAddress, config }: SpecSettings): string {
  if (!apiAddress) return "";
  const port = Number(sectionOf(config, "api").port ?? defaultApiPort);
  return `https://${hostPort(apiAddress, port)}`;
}

/** The text of an SSH known_hosts file. */
export function knownHosts({ hosts }: SpecSettings): string {
  const lines = hosts.map(({ host, port, hostKey }) => {
    const address = port === 22 ? host : `[${host}]:${port}`;
    return `${address} ${hostKey}\n`;
  });
  return lines.join("");
}
