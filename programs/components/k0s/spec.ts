import { isObject, mergePatch, type JsonObject } from "../../../model/json.js";
import { hostPort } from "../common/fields.js";
import { taintText } from "../common/nodes.js";
import { roleLabel, type NodeSettings } from "./schema.js";

/** A host with every value known. `key` names its login key among the files that the wrapper writes. */
export interface SpecHost extends NodeSettings {
  host: string;
  port: number;
  user: string;
  hostKey: string;
  key: string;
  hostname?: string;
  privateAddress?: string;
}

export interface SpecSettings {
  name: string;
  version: string;
  hosts: SpecHost[];
  config?: JsonObject;
  apiAddress?: string;
  externalCloudProvider: boolean;
  drain: boolean;
  kubeletDir: string;
  dataDir?: string;
}

/** k0sctl's document. k0sctl refuses a field that it does not know. */
export function k0sctlSpec(settings: SpecSettings): object {
  // k0sctl takes the kubeconfig from the first controller, so one that is leaving goes last.
  const hosts = settings.hosts.toSorted((a, b) => Number(a.remove) - Number(b.remove));
  return {
    apiVersion: "k0sctl.k0sproject.io/v1beta1",
    kind: "Cluster",
    metadata: { name: settings.name },
    spec: {
      hosts: hosts.map((host) => ({
        role: host.role,
        hostname: host.hostname,
        privateAddress: host.privateAddress,
        ssh: {
          address: host.host,
          port: host.port,
          user: host.user,
          // The wrapper makes a new home directory for each run, so this input is the same on every worker.
          keyPath: `~/keys/${host.key}`,
          options: { HostKeyAlgorithms: host.hostKey.split(" ")[0] },
        },
        dataDir: settings.dataDir,
        kubeletRootDir: host.role === "controller" ? undefined : settings.kubeletDir,
        installFlags: installFlags(host, settings),
        noTaints: (host.role === "controller+worker" && host.taints?.length === 0) || undefined,
        hooks: Object.keys(host.hooks).length > 0 ? host.hooks : undefined,
        reset: host.remove || undefined,
      })),
      k0s: { version: settings.version, config: clusterConfig(settings) },
      options: { drain: { enabled: settings.drain } },
    },
  };
}

function installFlags(host: SpecHost, { externalCloudProvider }: SpecSettings): string[] {
  const flags = host.role !== "worker" && !externalCloudProvider ? ["--enable-k0s-cloud-provider=true"] : [];
  if (host.role === "controller") return flags;
  const labels = { ...host.labels, [roleLabel]: host.role === "worker" ? "worker" : "control-plane" };
  const pairs = Object.entries(labels).map((pair) => pair.join("="));
  flags.push("--enable-cloud-provider=true", `--labels=${pairs.sort().join(",")}`);
  if (host.taints?.length) flags.push(`--taints=${host.taints.map(taintText).join(",")}`);
  // With a cloud provider on, k0sctl no longer tells the kubelet which address to use.
  if (host.privateAddress) flags.push(`--kubelet-extra-args=--node-ip=${host.privateAddress}`);
  return flags;
}

function apiOf(config: JsonObject | undefined): JsonObject {
  const spec = config?.spec;
  return isObject(spec) && isObject(spec.api) ? spec.api : {};
}

/** Always given: with none, k0sctl keeps the hosts' present config, and a removed setting would stay. */
function clusterConfig({ config = {}, apiAddress }: SpecSettings): JsonObject {
  const { sans } = apiOf(config);
  const base = { apiVersion: "k0s.k0sproject.io/v1beta1", kind: "ClusterConfig", spec: {}, ...config };
  if (!apiAddress) return base;
  return mergePatch(base, {
    spec: { api: { sans: [...new Set([...(Array.isArray(sans) ? sans : []), apiAddress])] } },
  });
}

/** Empty leaves the choice to k0sctl: the external address, else a virtual one, else the leader's. */
export function apiUrl({ apiAddress, config }: SpecSettings): string {
  return apiAddress ? `https://${hostPort(apiAddress, Number(apiOf(config).port ?? 6443))}` : "";
}

export function knownHosts({ hosts }: SpecSettings): string {
  return hosts.map(({ host, port, hostKey }) => `${port === 22 ? host : `[${host}]:${port}`} ${hostKey}\n`).join("");
}
