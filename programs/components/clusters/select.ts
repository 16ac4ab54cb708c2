import { StackyardError } from "../../../model/errors.js";
import { isObject } from "../../../model/json.js";
import { kubeconfigProblem } from "./kubeconfig.js";
import { clusterKey, type ClusterChoice } from "./schema.js";

/** The outputs of the referenced stack that can hold a cluster. */
export interface ClusterOutputs {
  kubeconfig?: unknown;
  kubeconfigs?: unknown;
  /** A registry's keys in the clear. They are all that is left when its secrets cannot be decrypted. */
  clusters?: unknown;
}

/** Given an empty kubeconfig, or a path, the Kubernetes provider would use the host's; so both are errors here. */
export function selectKubeconfig(choice: ClusterChoice, outputs: ClusterOutputs): string {
  const { stack, provider, region } = choice;
  const key = provider && region ? clusterKey({ provider, region }) : undefined;
  const registry = isObject(outputs.kubeconfigs) ? outputs.kubeconfigs : {};
  const found = key ? registry[key] : outputs.kubeconfig;
  const text = isObject(found) && Object.keys(found).length > 0 ? JSON.stringify(found) : found;
  const problem = typeof text === "string" ? kubeconfigProblem(text) : "there is none";
  if (typeof text === "string" && !problem) return text;

  const offered = Object.keys(registry).filter((name) => registry[name]);
  let hint = "Clusters on offer: none. Has that stack been deployed, with the same passphrase or secrets provider?";
  if (offered.length > 0) {
    hint = `Clusters on offer, as provider/region: ${offered.sort().join(", ")}`;
  } else if (key && outputs.kubeconfig) {
    hint = "That stack offers one cluster, as its output `kubeconfig`: leave out provider and region";
  } else if (Array.isArray(outputs.clusters) && outputs.clusters.length > 0) {
    hint = `It lists ${outputs.clusters.join(", ")}, but its secrets cannot be decrypted with this stack's passphrase`;
  }
  const wanted = key ? `for ${key}` : "as its output `kubeconfig`";
  throw new StackyardError("invalid_inputs", `Stack ${stack} has no usable kubeconfig ${wanted}: ${problem}. ${hint}`);
}
