import { isObject } from "../../../model/json.js";
import { kubeconfigProblem } from "../../../kubernetes/kubeconfig.js";
import { inputError } from "../common/fields.js";
import { clusterKey, type ClusterChoice } from "./schema.js";

/** The outputs of the referenced stack that can hold a cluster. */
interface ClusterOutputs {
  kubeconfig?: unknown;
  kubeconfigs?: unknown;
  /** A registry's keys. They are not secret, so they can be read even when its kubeconfigs cannot be decrypted. */
  clusters?: unknown;
}

/**
 * Picks the chosen kubeconfig from a stack's outputs. An empty one, or a path, is an error: given either, the
 * Kubernetes provider would use the worker's own cluster.
 */
export function selectKubeconfig({ stack, provider, region }: ClusterChoice, outputs: ClusterOutputs): string {
  const key = provider && region ? clusterKey({ provider, region }) : undefined;
  const text = asText(key ? registryOf(outputs)[key] : outputs.kubeconfig);
  const problem = text === undefined ? "there is none" : kubeconfigProblem(text);
  if (text !== undefined && !problem) return text;

  const wanted = key ? `for ${key}` : "as its output `kubeconfig`";
  throw inputError(`Stack ${stack} has no usable kubeconfig ${wanted}: ${problem}. ${hint(key, outputs)}`);
}

function registryOf({ kubeconfigs }: ClusterOutputs): Record<string, unknown> {
  return isObject(kubeconfigs) ? kubeconfigs : {};
}

/** Some programs give a kubeconfig as an object. */
function asText(output: unknown): string | undefined {
  if (typeof output === "string") return output;
  return isObject(output) && Object.keys(output).length > 0 ? JSON.stringify(output) : undefined;
}

/** Says what the stack does offer. */
function hint(key: string | undefined, outputs: ClusterOutputs): string {
  const registry = registryOf(outputs);
  const offered = Object.keys(registry).filter((name) => registry[name]);
  if (offered.length > 0) return `Clusters on offer, as provider/region: ${offered.sort().join(", ")}`;
  if (key && outputs.kubeconfig) {
    return "That stack offers one cluster, as its output `kubeconfig`: leave out provider and region";
  }
  if (Array.isArray(outputs.clusters) && outputs.clusters.length > 0) {
    return `It lists ${outputs.clusters.join(", ")}, but its secrets cannot be decrypted with this stack's passphrase`;
  }
  return "Clusters on offer: none. Has that stack been deployed, with the same passphrase or secrets provider?";
}
